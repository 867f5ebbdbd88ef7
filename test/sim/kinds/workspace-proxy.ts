import { bootstrapAt } from "../bootstrap.ts";
import { NAMES } from "../people.ts";
import { URLS } from "../planes.ts";
import { deploymentIsTaken, flawOfPods, isForeign, markIn, nameIsTaken } from "./shared.ts";

const secretOf = (sim, { metadata, spec }) =>
  sim.store.get(
    "Secret",
    metadata.namespace,
    spec.generatedTokenSecretName ?? `${metadata.name}-proxy-token`,
  );

function flawOfReady(sim, object, entry) {
  const { metadata, spec } = object;
  const { name, display_name } = entry.thing;
  if (name !== spec.proxyName) return "its proxy has another name";
  if (display_name !== spec.displayName) return `its proxy shows ${display_name}`;
  return flawOfPods(sim, object, entry, {
    secret: secretOf(sim, object),
    key: "token",
    deployment: `wsproxy-${metadata.name}`,
  });
}

export const workspaceProxy = {
  kind: "CoderWorkspaceProxy",
  prefix: "w",
  importable: true,

  thing: "proxy",
  things: (coder) => coder.proxies,
  nameOf: (proxy) => proxy.name,
  markOf: (proxy) => markIn(proxy.display_name),
  fits: (_coder, proxy, { spec }) => proxy.name === spec.proxyName,

  remove: (coder, proxy) => coder.person.deleteProxy(proxy),
  imitate: (coder, { name }, mark) => coder.person.createProxy(name, { display_name: mark }),
  squat: (coder, { metadata, spec }, name = spec.proxyName) =>
    coder.person.createProxy(name, { display_name: `coder-k8s:${metadata.uid}` }),
  tamper({ random }, { coder, thing }) {
    const change = random.pick([{ regenerate_token: true }, { display_name: "Theirs" }]);
    coder.person.editProxy(thing, change);
    return `${thing.name} ${JSON.stringify(change)}`;
  },

  spec: (sim, metadata) => ({
    proxyName: sim.random.pick(NAMES),
    displayName: "Proxy",
    replicas: 1,
    ...(sim.theme === "bootstrap" && { bootstrap: bootstrapAt(sim, metadata, URLS[0]) }),
  }),
  variants: { proxy: () => ({ proxyName: "x", displayName: "Proxy", replicas: 1 }) },
  edits: [
    ({ random }, { spec }) => ({
      spec: { proxyName: random.pick(NAMES.filter((name) => name !== spec.proxyName)) },
    }),
    (sim) => ({ spec: { displayName: `Proxy ${sim.serial()}` } }),
    ({ random }) =>
      random.pick([
        { spec: { generatedTokenSecretName: random.pick([null, "shared"]) } },
        { spec: { replicas: random.int(0, 2) } },
      ]),
  ],

  pods: {
    valueVariable: "CODER_PROXY_SESSION_TOKEN",
    urlVariable: "CODER_PRIMARY_ACCESS_URL",
    connect: (coder, value) => (coder.person.registerProxy(value) ? {} : undefined),
  },

  reasons: { noPlane: "ControlPlaneUnavailable", coderFailed: "CoderUnavailable" },
  stalls: {
    NameConflict: (sim, object) => nameIsTaken(sim, workspaceProxy, object),
    ChildNameInUse: (sim, object) => deploymentIsTaken(sim, object, `wsproxy-${object.metadata.name}`),
    TokenSecretNotOwned: (sim, object) => isForeign(secretOf(sim, object), object),
  },
  freezes: (reason) =>
    ["TokenSecretNotOwned", "ChildNameInUse"].includes(reason) || reason.startsWith("Credential"),
  flawOfReady,
};
