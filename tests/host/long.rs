//! A task that is many times its window.

use super::*;

const ITEMS: usize = 50;

/// Writes a list, ticks all but its last item at ten calls each, and asks for an early result back.
fn task() -> Vec<Step> {
    let list: String = (0..ITEMS).map(|item| format!("- [ ] Audit aisle {item}.\n")).collect();
    let mut steps = vec![write("todo.md", &list)];
    for item in 0..ITEMS {
        steps.extend(
            (0..9).map(|shelf| call("mcp__s__count", json!({"aisle": item, "shelf": shelf}))),
        );
        steps.push(edit(
            "todo.md",
            &format!("[ ] Audit aisle {item}."),
            &format!("[x] Audit aisle {item}."),
        ));
    }
    steps.truncate(499);
    steps.push(call("recall", json!({"query": "lot_3_4_5"})));
    steps
}

#[test]
fn five_hundred_calls_in_16k_keep_the_todo_list() {
    for format in FORMATS {
        let rig = Rig::new(format);
        rig.write("CLAUDE.md", "Never reorder stock.");
        let count = Tool::new("count", "Count a shelf.", json!({}), |at: Value| {
            let lot = |lot| {
                format!("lot_{}_{}_{lot} holds {} boxes\n", at["aisle"], at["shelf"], lot * 7)
            };
            Ok((0..12).map(lot).collect())
        });
        let ran = rig.run(serving([count], rig.free()), task());
        let (results, log) = (ran.results(), rig.model.log());
        assert_eq!(
            (ran.outcome().is_error, ran.outcome().num_turns, results.len()),
            (false, 501, 500)
        );
        assert!(results.iter().all(|result| !result.starts_with("error")));
        assert!(results[499].contains("lot_3_4_5 holds 35 boxes"), "{}", results[499]);
        assert_eq!(rig.read("todo.md").matches("[x]").count(), ITEMS - 1);

        // Each request extends the last, or else it is a fold that has the list as it then stood.
        let mut folds = 0;
        for (done, pair) in (1..).zip(log.requests.windows(2)) {
            let [before, after] = [0, 1].map(|at| pair[at]["messages"].as_array().unwrap());
            if after.starts_with(before) {
                continue;
            }
            folds += 1;
            let record = after
                .iter()
                .map(Value::to_string)
                .find(|it| it.contains("<ctxfold-record"))
                .unwrap();
            assert!(record.contains("Never reorder stock."));
            let list =
                record.split_once("todo.md").unwrap().1.split("## What happened").next().unwrap();
            for item in 0..ITEMS {
                let copies = list.matches(&format!("- [ ] Audit aisle {item}.")).count();
                assert_eq!(
                    copies,
                    usize::from(item >= (done - 1) / 10),
                    "item {item} after {done} calls: {record}"
                );
            }
        }
        assert_eq!(ran.kinds().iter().filter(|kind| *kind == "compact_boundary").count(), folds);
        assert!(folds >= 10 && log.largest <= WINDOW);
        println!(
            "{format}: {folds} folds, {} rejections, at most {} tokens",
            log.rejections.len(),
            log.largest
        );
    }
}
