use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// `items` mapped in order, on several threads if there are enough to pay for them.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 16 {
        return items.iter().map(work).collect();
    }
    let (next, results) = (AtomicUsize::new(0), parking_lot::Mutex::new(Vec::new()));
    let take_turns = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let done: Vec<_> = numbers.map_while(|at| Some((at, work(items.get(at)?)))).collect();
        results.lock().extend(done);
    };
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(8) {
            scope.spawn(take_turns);
        }
        take_turns();
    });
    let mut results = results.into_inner();
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
