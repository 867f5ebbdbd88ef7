// A pod reads its Coder's URL from a Secret whenever it starts, and a move rewrites that Secret before the Deployment.
// A pod that restarted in between would take gateway headers and Secrets that were meant for the old Coder to the new
// one. So a pod that has either reads the URL from a pin: a data key that holds that one URL, or nothing. Without a
// URL, Coder's programs exit.
import { hash } from "node:crypto";
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { HEADERS_VARIABLE } from "../access/gateway-headers.ts";
import { podSecretNames } from "../access/secret-uses.ts";
import { DEPLOYMENTS, SECRETS } from "../kube/kinds.ts";
import { type Manifest, type Secret, secretText } from "../kube/objects.ts";
import { findSecret, type SyncRequest } from "../kube/protocol.ts";
import type { Deployment } from "./deployment.ts";
import type { PodSettings } from "./pod-schema.ts";
import { givenEnv } from "./pod-template.ts";
import { envFromSecret } from "./render.ts";

const PIN_PREFIX = "pinned-url-";
const URL_VARIABLES = new Set(["CODER_URL", "CODER_PRIMARY_ACCESS_URL"]);

/** The pin that holds `url` for as long as the data key `urlKey` does. */
function pinKey(urlKey: string, url: string): string {
  return PIN_PREFIX + hash("sha256", `${urlKey} ${url}`).slice(0, 32);
}

/** `env`, with its URL read from a pin if the pod has a Secret of the spec's, or headers from any source. */
export function pinURL(env: EnvVar[], url: string, settings: PodSettings): EnvVar[] {
  const given = givenEnv(settings).map(([, variable]) => variable);
  const hasHeaders = [...env, ...given].some(({ name }) => name === HEADERS_VARIABLE);
  if (!hasHeaders && podSecretNames(settings).length === 0) return env;
  return env.map((variable) => {
    const ref = URL_VARIABLES.has(variable.name) ? variable.valueFrom?.secretKeyRef : undefined;
    return ref?.name ? envFromSecret(variable.name, ref.name, pinKey(ref.key, url)) : variable;
  });
}

function withCurrentPins(secret: Manifest, observed: Secret | undefined, named: string[]): Manifest {
  const written = (secret.stringData ?? {}) as Record<string, string>;
  const keys = Object.keys({ ...observed?.data, ...written });
  const pins = [...named, ...keys].filter((key) => key.startsWith(PIN_PREFIX));
  if (pins.length === 0) return secret;
  const textOf = (key: string) => written[key] ?? secretText(observed, key) ?? "";
  const current = new Map(keys.map((key) => [pinKey(key, textOf(key)), textOf(key)]));
  // A write cannot remove a data key, so a pin for another URL is emptied.
  const changes = pins
    .map((pin) => [pin, current.get(pin) ?? ""] as const)
    .filter(([pin, url]) => url !== textOf(pin));
  return changes.length > 0
    ? { ...secret, stringData: { ...written, ...Object.fromEntries(changes) } }
    : secret;
}

/** The children, with each Secret's pins set in the same write as its value and its URL. */
export function withPinnedURLs({ parent, children }: SyncRequest, wanted: Manifest[]): Manifest[] {
  const refs = (wanted.filter(({ kind }) => kind === DEPLOYMENTS.kind) as unknown as Deployment[])
    .flatMap(({ spec }) => spec?.template?.spec?.containers ?? [])
    .flatMap(({ env }) => env ?? [])
    .flatMap(({ valueFrom }) => valueFrom?.secretKeyRef ?? []);
  return wanted.map((child) => {
    if (child.kind !== SECRETS.kind) return child;
    const { name } = child.metadata;
    const named = refs.filter((ref) => ref.name === name).map(({ key }) => key);
    return withCurrentPins(child, findSecret(children, parent, name), named);
  });
}
