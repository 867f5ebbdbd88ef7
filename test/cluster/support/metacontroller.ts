// Real Metacontroller if METACONTROLLER_BIN names it, and the stand-in otherwise.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { KubeObject } from "../../stand-in/store.ts";
import { answers, flags } from "./kubernetes.ts";
import { Daemon, freePort, type Sandbox } from "./sandbox.ts";

const BINARY = process.env.METACONTROLLER_BIN;
export const IS_REAL = Boolean(BINARY);
export const WHICH_METACONTROLLER = BINARY
  ? `real Metacontroller (${BINARY})`
  : "the Metacontroller stand-in";

/** As docs/install.md gives them. */
export const RECOMMENDED_FLAGS = {
  "client-go-qps": 500,
  "client-go-burst": 1000,
  workers: 10,
  "discovery-interval": "10s",
};

/** A kind that takes any fields. `apiVersion` may be in a group that Kubernetes reserves. */
export function schemalessCrd(apiVersion: string, kind: string, scope: "Cluster" | "Namespaced"): KubeObject {
  const [group, name] = apiVersion.split("/");
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: {
      name: `${plural}.${group}`,
      annotations: { "api-approved.kubernetes.io": "unapproved, for tests" },
    },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
}

const OWN_API = "metacontroller.k8s.io/v1alpha1";
export const METACONTROLLER_CRDS = [
  schemalessCrd(OWN_API, "CompositeController", "Cluster"),
  schemalessCrd(OWN_API, "DecoratorController", "Cluster"),
  schemalessCrd(OWN_API, "ControllerRevision", "Namespaced"),
];

/** Only the real one answers at `pprofUrl`. */
export type Metacontroller = Daemon & { pprofUrl: string };

export async function metacontrollerDaemon(sandbox: Sandbox, kubeconfig: string): Promise<Metacontroller> {
  const [health, pprof] = [await freePort(), await freePort()];
  const addresses = {
    "health-probe-bind-address": `127.0.0.1:${health}`,
    "metrics-address": `127.0.0.1:${await freePort()}`,
    "pprof-address": `127.0.0.1:${pprof}`,
  };
  const command = BINARY
    ? [resolve(BINARY), ...flags({ ...RECOMMENDED_FLAGS, ...addresses })]
    : [process.execPath, "--import=tsx", fileURLToPath(new URL("stand-in-process.ts", import.meta.url))];
  const env = { KUBECONFIG: kubeconfig, HEALTH_PORT: `${health}`, WORKERS: `${RECOMMENDED_FLAGS.workers}` };
  const isReady = () => answers(`http://127.0.0.1:${health}/readyz`);
  const daemon = new Daemon(sandbox, "metacontroller", command, isReady, env);
  return Object.assign(daemon, { pprofUrl: `http://127.0.0.1:${pprof}/debug/pprof` });
}
