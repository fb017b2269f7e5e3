"""Fits the Claude estimates to ctok, and reports their error on texts that were held out.

    python scripts/fit_claude.py TRAIN TEST [--cache FOLDER]

TRAIN and TEST hold a folder of UTF-8 files for each kind of text. Needs Python 3.12 with ctok,
numpy, scipy and tiktoken. Writes src/tokens/weights/.

An estimate is a sum over the text's o200k_base tokens: a weight for the token, and one for its
joint with the token before, chosen by the byte on each side. A file of weights holds the 65,536
joints and then the tokens, a byte each, in sixteenths of a token. Above 192, a token's byte counts
in whole tokens.
"""

import argparse
import hashlib
import re
import string
import tempfile
import unicodedata
from collections.abc import Hashable, Iterable
from itertools import groupby
from pathlib import Path

import ctok
import numpy as np
import tiktoken
from numpy.typing import NDArray
from scipy import optimize, sparse

type Vector = NDArray[np.float64]
type Passage = tuple[str, str]
"""A character of context, and the text after it."""

WEIGHTS = Path(__file__).parent.parent / "src/tokens/weights"
GENERATIONS = {"claude-3": "3.0", "claude-4.7": "4.7"}
UNIT = 16
FINE = 192
JOINTS = 1 << 16
O200K = tiktoken.get_encoding("o200k_base")
TOKENS = [O200K.decode_single_token_bytes(token) for token in range(199_998)]

# Short passages say more about each token than whole files do. They end with a word, where
# neither tokenizer joins anything.
PASSAGE = re.compile(r".{60,400}?[^\W\d_](?![\w'])|.{1,400}", re.DOTALL)


def measure(passages: list[Passage], version: str, cache: Path) -> Vector:
    """What ctok says that each passage adds to its context, which leaves out the framing."""
    digest = hashlib.sha256(repr((passages, version)).encode()).hexdigest()
    path = cache / f"{digest}.npy"
    if not path.exists():
        contexts = {before for before, _ in passages}
        alone = {before: ctok.token_count(before, version) for before in contexts}
        added = [ctok.token_count(a + b, version) - alone[a] for a, b in passages]
        np.save(path, added)
    return np.asarray(np.load(path), dtype=np.float64)


def occurrences(passages: list[Passage]) -> sparse.csr_array:
    """A row for each passage: how often it has each joint and each token."""
    first = np.array([token[0] for token in TOKENS])
    last = np.array([token[-1] for token in TOKENS])
    rows = []
    for before, text in passages:
        ids = np.array(O200K.encode_ordinary(text))
        left = np.append((before or "\n").encode()[-1], last[ids[:-1]])
        rows.append(np.append(left * 256 + first[ids], JOINTS + ids))
    columns, bounds = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    size = (len(rows), JOINTS + len(TOKENS))
    matrix = sparse.csr_array((np.ones(len(columns)), columns, bounds), shape=size)
    matrix.sum_duplicates()
    return matrix


def byte_kind(byte: int) -> Hashable:
    """Bytes that tend to behave alike at a joint."""
    if byte >= 0x80:
        return max(byte, 0xBF)
    character = chr(byte)
    if character.isalnum():
        return unicodedata.category(character)
    return character if character.isspace() else "symbol"


def token_kind(token: bytes) -> Hashable:
    """Tokens that tend to behave alike: the same script, and the same runs of characters."""
    try:
        text = token.decode()
    except UnicodeDecodeError:
        return len(token), byte_kind(token[0]), byte_kind(token[-1])
    runs = groupby(byte_kind(character.encode()[0]) for character in text)
    scripts = (
        unicodedata.name(c, "").partition(" ")[0] for c in text if not c.isascii()
    )
    kinds = ("wide" if isinstance(kind, int) else kind for kind, _ in runs)
    return next(scripts, ""), *(kind for kind, _ in groupby(kinds))


def one_hot(kinds: Iterable[Hashable]) -> sparse.csr_array:
    """A row for each item, with a one in the column of its kind."""
    numbers: dict[Hashable, int] = {}
    columns = [numbers.setdefault(kind, len(numbers)) for kind in kinds]
    return sparse.csr_array(
        (np.ones(len(columns)), columns, np.arange(len(columns) + 1))
    )


def solve(
    matrix: sparse.csr_array,
    target: Vector,
    prior: Vector,
    ridge: Vector | float,
    bounds: tuple[Vector | float, Vector | float] = (-np.inf, np.inf),
) -> Vector:
    """Bounded least squares that stays near `prior` where the passages say little."""
    scale = 1 / np.sqrt(matrix.power(2).sum(axis=0) + ridge)
    missing = target - matrix @ prior

    def loss(scaled: Vector) -> tuple[float, Vector]:
        step = scaled * scale
        error = matrix @ step - missing
        total = error @ error + step @ (ridge * step)
        return total, 2 * scale * (matrix.T @ error + ridge * step)

    box = optimize.Bounds((bounds[0] - prior) / scale, (bounds[1] - prior) / scale)
    best = optimize.minimize(
        loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B", bounds=box,
        options={"maxiter": 150, "maxcor": 6},
    )  # fmt: skip
    return np.asarray(prior + best.x * scale)


def fit(samples: list[list[Passage]], version: str, cache: Path) -> Vector:
    """The weights of the joints and the tokens, in sixteenths."""
    matrix = sparse.vstack([occurrences(sample) for sample in samples])
    # Longer passages miss by more, and should not outvote the rest for it.
    trust = 1 / np.sqrt(matrix.sum(axis=1) / 2 + 4)
    matrix = sparse.csr_array(matrix * trust[:, None])
    target = (
        np.concatenate([measure(sample, version, cache) for sample in samples]) * trust
    )

    # Most tokens are in no passage. Their weight follows from what they cost alone and inside a
    # word, by a rule that is fitted for each kind of token.
    texts = [token.decode(errors="replace") + "1" for token in TOKENS]
    alone = (
        measure(
            [("a" if text[0] == " " else "1", text) for text in texts], version, cache
        )
        - 1
    )
    inside = measure([("con", text) for text in texts], version, cache) - 1
    kinds = one_hot(map(token_kind, TOKENS))
    token_rules = sparse.hstack(
        [kinds, kinds * (alone - 1)[:, None], kinds * (inside - alone)[:, None]]
    )
    pairs = [divmod(joint, 256) for joint in range(JOINTS)]
    joint_rules = sparse.hstack(
        [
            one_hot((byte_kind(a), byte_kind(b)) for a, b in pairs),
            one_hot((byte_kind(a), b) for a, b in pairs),
            one_hot((a, byte_kind(b)) for a, b in pairs),
        ]
    )
    rules = sparse.block_diag([joint_rules, token_rules], format="csr")
    # No weight may be negative, or a count could not stop at a limit. So that a joint can still
    # save tokens, every token lends it most of one.
    weights = np.append(np.full(JOINTS, 0.75), alone - 0.75)
    weights += rules @ solve(
        matrix @ rules, target - matrix @ weights, np.zeros(rules.shape[1]), ridge=0.3
    )

    low = np.append(np.zeros(JOINTS), np.full(len(TOKENS), 1 / UNIT))
    high = np.append(
        np.full(JOINTS, FINE / UNIT), np.full(len(TOKENS), FINE / UNIT + 255 - FINE)
    )
    ridge = np.append(np.full(JOINTS, 0.5), np.full(len(TOKENS), 0.1))
    rough = solve(matrix, target, weights, ridge, (low, high))
    # The tokens are fitted once more, to make up for the rounding of the joints.
    low[:JOINTS] = high[:JOINTS] = np.round(rough[:JOINTS] * UNIT) / UNIT
    weights = solve(matrix, target, weights, ridge, (low, high))
    return np.where(
        weights * UNIT > FINE, np.round(weights) * UNIT, np.round(weights * UNIT)
    )


def rules_and_blanks() -> list[Passage]:
    """Runs of one character: rare in a sample of text, but most of any text that has them."""
    lengths = [*range(1, 17), *range(20, 130, 4)]
    return [
        ("a", f"{before}{character * length}{after}")
        for character in string.punctuation + " \t\n\xa0─━═█░—…·"
        for length in lengths
        for before, after in [("\n", "\na"), (" ", " a"), ("", "a")]
    ]


def read(folder: Path) -> list[str]:
    """The texts of the files under a folder."""
    return [
        path.read_bytes().decode()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    ]


def report(name: str, weights: Vector, test: Path, cache: Path) -> None:
    """Prints the error on each kind of text, for texts of over 200 tokens."""
    ratios = {}
    for kind in sorted(test.iterdir()):
        texts = [("", text) for text in read(kind)]
        real = measure(texts, GENERATIONS[name], cache)
        ratios[kind.name] = ((occurrences(texts) @ weights + UNIT / 2) // UNIT / real)[
            real > 200
        ]
    ratios["all"] = np.concatenate(list(ratios.values()))
    print(
        f"\n| {name} | Texts | Median error | 95th percentile | Margin for 99 in 100 |"
    )
    print("|---|---|---|---|---|")
    for label, ratio in ratios.items():
        median, tail = np.percentile(abs(ratio - 1), [50, 95])
        margin = np.percentile(1 / ratio - 1, 99)
        print(f"| {label} | {len(ratio)} | {median:.1%} | {tail:.1%} | {margin:.1%} |")


def main() -> None:
    """Fits, writes and reports both generations."""
    parser = argparse.ArgumentParser(description="Fit the Claude estimates to ctok.")
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps ctok's counts")
    args = parser.parse_args()
    passages = {
        (text[max(match.start() - 1, 0) : match.start()], match[0])
        for text in read(args.train)
        for match in PASSAGE.finditer(text)
    }
    with tempfile.TemporaryDirectory() as scratch:
        cache = args.cache or Path(scratch)
        for name, version in GENERATIONS.items():
            weights = fit([sorted(passages), rules_and_blanks()], version, cache)
            coded = np.minimum(weights, FINE + (weights - FINE) / UNIT)
            (WEIGHTS / f"{name}.bin").write_bytes(coded.astype(np.uint8).tobytes())
            report(name, weights, args.test, cache)


if __name__ == "__main__":
    main()
