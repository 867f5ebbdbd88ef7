// Builds the reconciler of a kind that reaches Coder only through the control plane that it names. The kind lists what
// must be read before the ledger runs, and pure functions decide from the answers.
import type { ControlPlane } from "../access/control-plane.ts";
import type { CoderClient } from "../coder/client.ts";
import { attempt, CoderError } from "../coder/errors.ts";
import type { Result } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Parsed } from "../kube/parse.ts";
import type { Cause } from "../ledger/input.ts";
import { byControlPlane, type Connection, connectToPlane } from "./connections.ts";
import { findPlane } from "./control-plane-ref.ts";
import type { DesiredResource } from "./external.ts";
import {
  type Checked,
  type Input,
  type Owned,
  type Ownership,
  pause,
  type Paused,
  type Reconciler,
  type Rendered,
} from "./kind.ts";

/** A valid spec and its control plane. If there is no connection, `fault` says why. */
export interface Target<Spec> extends Checked {
  spec: Spec;
  plane: ControlPlane | undefined;
  connection: Connection | undefined;
}

/** All that a kind decides from. `observed` is undefined if Coder could not be read. */
export type Facts<C, Observed = unknown> = C & { input: Input; observed: Observed | undefined };

export interface Dependent<Spec, C extends Target<Spec>, Observed, Remote, Seen = undefined> {
  parseSpec(parent: KubeObject): Parsed<Spec>;
  check(input: Input, target: Target<Spec>): C | Paused;
  /** A failure here is not reported, so the ledger or `converge` must make the same reads. They share the answers. */
  observe(coder: CoderClient, input: Input, checked: C): Promise<Observed>;
  desired(facts: Facts<C, Observed>, coder: CoderClient): Omit<DesiredResource, "place" | "forbids">;
  /** Why the resource must not be created now. That becomes the ledger's result. */
  checkCreate(facts: Facts<C, Observed>, cause: Cause | "create"): Result | undefined;
  /** What still uses a replaced resource, and so holds back its deletion. */
  usage?(facts: Facts<C, Observed>): Pick<Ownership, "consumers" | "defers">;
  converge?(facts: Facts<C, Observed>, owned: Owned<Remote>): Promise<Seen>;
  render(facts: Facts<C, Observed>, owned: Owned<Remote>, seen: Seen): Rendered;
}

export function dependentReconciler<Spec, C extends Target<Spec>, Observed, Remote, Seen = undefined>(
  kind: Dependent<Spec, C, Observed, Remote, Seen>,
): Reconciler<C, Ownership & { facts: Facts<C, Observed> }, Seen, Remote> {
  const { converge } = kind;
  return {
    check(input) {
      const { spec, fault: invalid } = kind.parseSpec(input.parent);
      if (invalid) return pause(invalid);
      const { connection, fault } = connectToPlane(input);
      return kind.check(input, { spec, plane: findPlane(input).plane, connection, fault });
    },
    async resolve(input, checked) {
      const { connection } = checked;
      const answer = connection && (await attempt(kind.observe(connection.coder, input, checked)));
      const facts = { ...checked, input, observed: answer instanceof CoderError ? undefined : answer };
      const desired: DesiredResource | undefined = connection && {
        ...kind.desired(facts, connection.coder),
        place: connection,
        forbids: (cause) => kind.checkCreate(facts, cause) !== undefined,
      };
      return { facts, desired, connectionFor: byControlPlane(input, connection), ...kind.usage?.(facts) };
    },
    converge: converge && (({ ownership, owned }) => converge(ownership.facts, owned)),
    render({ ownership: { facts }, owned }, seen) {
      const { outcome } = owned;
      const result = outcome.state === "forbidden" ? kind.checkCreate(facts, outcome.cause) : owned.result;
      return kind.render(facts, { ...owned, result }, seen);
    },
  };
}
