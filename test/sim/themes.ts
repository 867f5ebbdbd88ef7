/** What a seed is about, and how many in 100 are. The special themes cost more, so they are few. */
export const THEMES = {
  mixed: 50,
  /** Keys have the most rules, so some runs are about nothing else. */
  keys: 18,
  /** One namespace has the control planes, and admits two others. */
  tenants: 12,
  managed: 7,
  /** Coder stays slow, also after the faults have stopped. */
  slow: 4,
  bootstrap: 4,
  autoscaling: 3,
  schedule: 2,
};
