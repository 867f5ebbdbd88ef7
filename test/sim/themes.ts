/** What a seed is about, and how many in 100 are. The special themes cost more, so they are few. */
export const THEMES = {
  mixed: 58,
  /** Keys have the most rules, so some runs are about nothing else. */
  keys: 22,
  managed: 7,
  /** Coder stays slow, also after the faults have stopped. */
  slow: 4,
  bootstrap: 4,
  autoscaling: 3,
  schedule: 2,
};
