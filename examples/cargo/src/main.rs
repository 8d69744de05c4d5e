//! Finds the longest Collatz sequence that starts below a limit.

fn steps(start: u64) -> usize {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count()
}

fn main() {
    let longest = (1..20_000).max_by_key(|&start| steps(start));
    println!("{longest:?}");
}
