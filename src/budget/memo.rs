//! Remembers costs, since hashing a message is far cheaper than counting it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::Cost;
use crate::conversation::Hash;

/// When the young half has this many entries it replaces the old one, which bounds the memory.
const HALF: usize = 200_000;

/// The hash of a message's content, and its cost.
type Weight = (Hash, Cost);

#[derive(Default)]
pub(crate) struct Memo(Mutex<Halves>);

#[derive(Default)]
struct Halves {
    young: HashMap<Hash, Weight>,
    old: HashMap<Hash, Weight>,
}

impl Halves {
    fn get(&mut self, key: Hash) -> Option<Weight> {
        self.young.get(&key).copied().or_else(|| {
            let weight = *self.old.get(&key)?;
            self.insert(key, weight);
            Some(weight)
        })
    }

    fn insert(&mut self, key: Hash, weight: Weight) {
        if self.young.len() >= HALF {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key, weight);
    }
}

impl Memo {
    fn lock(&self) -> MutexGuard<'_, Halves> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn cost(&self, key: Hash, count: impl FnOnce() -> Cost) -> Cost {
        let known = self.lock().get(key);
        known.map(|weight| weight.1).unwrap_or_else(|| {
            let cost = count();
            self.lock().insert(key, (key, cost));
            cost
        })
    }

    /// The weight under each of `keys`. For a key that is new, `weigh` is given its index.
    pub fn weights(&self, keys: &[Hash], weigh: impl Fn(usize) -> Weight + Sync) -> Vec<Weight> {
        let (mut halves, mut new) = (self.lock(), Vec::new());
        let known = |(at, &key): (usize, &Hash)| {
            halves.get(key).unwrap_or_else(|| {
                new.push(at);
                Weight::default()
            })
        };
        let mut weights: Vec<_> = keys.iter().enumerate().map(known).collect();
        drop(halves);
        let (counted, mut halves) = (each(&new, weigh), self.lock());
        halves.young.reserve(new.len().min(HALF));
        for (at, weight) in new.into_iter().zip(counted) {
            weights[at] = weight;
            halves.insert(keys[at], weight);
        }
        weights
    }
}

fn each(places: &[usize], weigh: impl Fn(usize) -> Weight + Sync) -> Vec<Weight> {
    #[cfg(feature = "parallel")]
    if places.len() > 200 {
        use rayon::prelude::*;
        return crate::threads::in_pool(|| places.par_iter().map(|&at| weigh(at)).collect());
    }
    places.iter().map(|&at| weigh(at)).collect()
}
