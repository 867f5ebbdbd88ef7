// How the demo waits for each step, and tells of it.
export const say = (line) => console.log(`   ${line}`);
let step = 0;
export const heading = (title) => console.log(`\n${++step}. ${title}`);

export class DemoFailed extends Error {}

export const current = ({ store }, { kind, metadata }) => store.get(kind, metadata.namespace, metadata.name);

/** The one true summary condition, once it describes the current spec. */
export function summary(stage, object) {
  const { metadata, status } = current(stage, object);
  return status?.observedGeneration === metadata.generation
    ? status.conditions.find((each) => each.status === "True")
    : undefined;
}

export async function settle(stage, object, withinMs = 20_000) {
  await stage.until(() => ["Ready", "Stalled"].includes(summary(stage, object)?.type), withinMs);
  const { type, reason, message } = summary(stage, object);
  say(`${object.kind} ${object.metadata.name}: ${type} (${reason}). ${message}`);
  return type === "Ready";
}

export async function expect(stage, condition, what) {
  if (!(await stage.until(condition))) throw new DemoFailed(`Expected ${what}.`);
}
