// Where names may repeat, Coder accepts a second create for one intent. That happens when the first got no answer
// and landed only after we had looked for it. The resource that is not on record is then a twin of the one that is.
import type { Draft } from "./draft.ts";
import type { Observed } from "./input.ts";
import { beside } from "./look-alike.ts";
import type { Identified } from "./states.ts";

/**
 * Records each twin as retired, so that it is deleted by its ID like anything else. A twin still looks as we create
 * it: disabled, and with `mark` as its display name. One that a person has enabled or renamed is theirs. So is one
 * that stands in place of the recorded resource and not beside it, since anyone may have seen the mark by then.
 */
export function retireTwins(
  draft: Draft,
  record: Identified,
  mark: string | undefined,
  listed: Observed[],
): void {
  if (mark === undefined || !listed.some(({ id }) => id === record.id)) return;
  const { stored } = draft.input;
  // This call may have deleted a twin, and dropped its record, after the list was read.
  const isKnown = (id: string) => draft.withID(id) ?? stored.records.some((each) => each.id === id);
  for (const { id, name, displayName, enabled } of listed) {
    if (displayName !== mark || enabled || isKnown(id)) continue;
    draft.log("created", draft.add({ state: "retired", ...beside(draft, record), name, id }));
  }
}
