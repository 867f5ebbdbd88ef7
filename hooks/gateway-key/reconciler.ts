// What a gateway key asks of the ledger, and the response that it gives.
import { dependentReconciler } from "../../src/controller/dependent.ts";
import type { Input, Owned } from "../../src/controller/kind.ts";
import { AT_REST_MS } from "../../src/controller/results.ts";
import { conditionsFrom, ready } from "../../src/kube/conditions.ts";
import { type Manifest, secretText } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { renderSecret } from "../../src/ledger/secret.ts";
import { isDescribed } from "../../src/workload/image.ts";
import { podKey } from "../../src/workload/key-pods.ts";
import { check, type CheckedKey } from "./checks.ts";
import { GATEWAY, gatewayConsumers } from "./gateway.ts";
import { createKey, type Key, keyWithValue, listKeys } from "./keys.ts";
import { checkKillSwitch, withKillSwitch } from "./kill-switch.ts";
import { checkRetirement } from "./retirement.ts";
import { parseSpec, rotationOf, secretRefOf, type Spec } from "./schema.ts";
import { keyName, keyStatus } from "./status.ts";

const READY = ready("Ready", "Coder lists the key that the Secret holds.");

function keySecret({ parent, children }: Input, { secretName }: Spec, owned: Owned): Manifest[] {
  const observed = findSecret(children, parent, secretName);
  const secret = renderSecret(GATEWAY.blankSecret(parent, secretName), observed, owned);
  const { id, name = "" } = (owned.issued ?? owned.published)?.record ?? {};
  if (!secret || !id) return secret ? [secret] : [];
  const annotations = { "coder.com/ai-gateway-key-id": id, "coder.com/ai-gateway-key-name": name };
  return [withAnnotations(secret, annotations)];
}

export const reconciler = dependentReconciler<Spec, CheckedKey, readonly Key[], Key>({
  parseSpec,
  check,
  observe: listKeys,
  desired({ input: { parent, children, stored }, spec, importID, observed: keys = [] }, coder) {
    const { intervalSeconds, trigger } = rotationOf(spec);
    const secretRef = secretRefOf(spec);
    const inSecret = keyWithValue(
      keys,
      secretText(findSecret(children, parent, secretRef.name), secretRef.key),
    );
    // The schedule waits for the last rotation to end, so that keys do not pile up behind a gateway that never restarts.
    const isScheduled = intervalSeconds > 0 && !stored.records.some(({ state }) => state === "replaced");
    return {
      name: keyName(parent),
      marked: true,
      keepsName: true,
      followsDeployment: true,
      secretRef,
      retains: spec.deletionPolicy === "Retain",
      rotation: trigger || undefined,
      rotateAfterMs: isScheduled ? intervalSeconds * 1000 : undefined,
      importID,
      // The Go operator may have stopped after it had stored a new key in the Secret, and before it had recorded the ID.
      adoptsUnstampedSecret: stored.records.some(
        ({ state, name }) => state === "abandoned" && name === inSecret?.name,
      ),
      create: ({ name }) => createKey(coder, name),
    };
  },
  checkCreate: ({ input, spec, refusal }, cause) => checkKillSwitch(input.parent, spec, cause) ?? refusal,
  usage: (facts) => ({
    consumers: facts.spec.gateway && gatewayConsumers(facts.input),
    defers: (record) => checkRetirement(facts, record) !== undefined,
  }),
  render(facts, owned) {
    const { input, spec, plane } = facts;
    const { ledger, result } = owned;
    const key = podKey(GATEWAY.pods(input), owned);
    // The spec's Secrets were checked for the control plane's URL, so the pods change only with a key for that URL.
    const fits = plane && isDescribed(plane) && key?.url === plane.status?.url;
    const rollout = spec.gateway && GATEWAY.rollOut(input, spec.gateway, fits ? key : undefined, plane);
    const waits = ledger.records.flatMap((record) => checkRetirement(facts, record) ?? []);
    return {
      children: [...keySecret(input, spec, owned), ...(rollout?.children ?? [])],
      status: withKillSwitch(input.parent, keyStatus(input, ledger), owned),
      conditions: conditionsFrom({ KeyReady: result }),
      results: [result, rollout?.result, waits[0] ?? READY],
      requeueAfterMs: [result?.requeueAfterMs ?? AT_REST_MS, ...waits.map((wait) => wait.requeueAfterMs)],
    };
  },
});
