// A replaced key may be in use by gateways that we do not run, so it outlives its successor's arrival.
import type { Facts, Target } from "../../src/controller/dependent.ts";
import { ready, type Result } from "../../src/kube/conditions.ts";
import { timestamp } from "../../src/kube/objects.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import type { Key } from "./keys.ts";
import { rotationOf, type Spec } from "./schema.ts";
import { replacedAt } from "./status.ts";

/** A connected gateway renews its key's heartbeat every minute. This also allows for one that is restarting. */
const SILENT_MS = 10 * 60_000;
/** A heartbeat this much newer on the current key shows that the gateways have moved. */
const MOVED_ON_MS = 2 * 60_000;

function isInUse(key: Key, current: Key | undefined, now: number): boolean {
  const beatOf = (each: Key | undefined) => Date.parse(each?.last_heartbeat_at ?? "") || -Infinity;
  return now - beatOf(key) <= SILENT_MS && beatOf(current) - beatOf(key) < MOVED_ON_MS;
}

/** Why the record's key must go on working for now. */
export function checkRetirement(
  { input, spec, connection, observed }: Facts<Target<Spec>, readonly Key[]>,
  record: LedgerRecord,
): Result | undefined {
  const { now } = input.context;
  // The list says nothing about a key in another Coder.
  const isHere = (record.deploymentID ?? connection?.deploymentID) === connection?.deploymentID;
  const keys = isHere ? observed : undefined;
  const key = keys?.find(({ id }) => id === record.id);
  if (record.state !== "replaced" || record.neverApplied || (keys && !key)) return undefined;
  const { gracePeriodSeconds, consumerWaitSeconds } = rotationOf(spec);
  const graceEndsAt = Date.parse(replacedAt(input, record)) + gracePeriodSeconds * 1000;
  const waitEndsAt = graceEndsAt + consumerWaitSeconds * 1000;
  const wait = (reason: string, until: number, message: string) => ({
    ...ready(reason, `The Secret holds a new key. ${message} ${timestamp(until)}.`),
    requeueAfterMs: until - now,
  });
  if (now < graceEndsAt)
    return wait("WaitingForGracePeriod", graceEndsAt, `Key ${record.name} works until at least`);
  const current = keys?.find(
    ({ id }) => id === input.stored.records.find(({ state }) => state === "applied")?.id,
  );
  if (now >= waitEndsAt || (key && !isInUse(key, current, now))) return undefined;
  const advice = `A gateway may still use key ${record.name}. Restart it before that key is deleted at`;
  return wait("WaitingForConsumers", waitEndsAt, advice);
}
