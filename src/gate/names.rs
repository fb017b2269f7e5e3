//! The names of a path: from the root, and with its links followed.

use std::path::{Component, Path, PathBuf};

/// `path` from the root, without `.` and `..`. Links are not followed.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    normal(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}

pub(super) fn normal(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, part| {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
        path
    })
}

/// `path` with its links followed, as far as it exists. A link to nothing yet is followed too.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    'links: for _ in 0..MOST_LINKS {
        let (mut real, mut rest) = (PathBuf::new(), path.components());
        while let Some(part) = rest.next() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(part);
            if let Ok(target) = real.read_link() {
                path = real.with_file_name("").join(target).components().chain(rest).collect();
                continue 'links;
            }
        }
        // The system's own spelling of what exists, so that it compares equal to other paths.
        let known = real.ancestors().find(|known| known.exists());
        let spelled = |known: &Path| {
            Some(normal(&known.canonicalize().ok()?.join(real.strip_prefix(known).ok()?)))
        };
        return known.and_then(spelled).unwrap_or(real);
    }
    path
}
