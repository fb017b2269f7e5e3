//! The instrument on real sessions.
#![cfg(feature = "eval")]

use ctxfold::eval::{Contender, Footing, LaterUse, Needles, Session};
use ctxfold::transcript::{Input, View};

fn sessions(footing: Footing) -> Vec<Session> {
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let input = Input::read(&text, View::Whole).unwrap();
        Session::new(&path.to_string_lossy(), &input, footing, None).unwrap()
    };
    super::transcripts().into_iter().map(read).collect()
}

/// LangChain's two strategies were scored on the same sessions by another implementation.
#[test]
fn the_baselines_score_as_the_libraries_that_they_imitate() {
    let contenders = [Contender::sliding(), Contender::clearing()];
    let report = LaterUse::new(vec![32_000]).run(&sessions(Footing::Chat), &contenders, &|_, _| ());
    let known = [([0.79, 0.77, 0.33], 15_599.0), ([0.84, 0.84, 0.74], 12_039.0)];
    for (result, (shares, cost)) in report.results.iter().zip(known) {
        let measured = [result.later_terms, result.later_lines, result.user_words];
        let near =
            measured.iter().zip(shares).all(|(ours, theirs)| (ours.unwrap() - theirs).abs() < 0.06);
        assert!(near && (result.cost.unwrap() / cost - 1.0).abs() < 0.1, "{result:?}");
    }
}

#[test]
fn needles_can_be_planted_in_every_session() {
    let mut needles = Needles::new(16_000);
    (needles.lengths, needles.folds) = (vec![32_000], vec![1]);
    for footing in [Footing::Chat, Footing::Native] {
        let report = needles.run(&sessions(footing), &[Contender::none()], &|_, _| ());
        let result = &report.results[0];
        assert_eq!((result.in_context, result.faults.invalid), (1.0, 0), "{footing:?}");
    }
}
