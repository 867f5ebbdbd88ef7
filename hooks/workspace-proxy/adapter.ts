// Workspace proxies, as the ledger sees them.
import type { CoderClient } from "../../src/coder/client.ts";
import { forbiddenIfNot } from "../../src/coder/errors.ts";
import type { ProxyUpdate } from "../../src/coder/requests.ts";
import type { WorkspaceProxy } from "../../src/coder/types.ts";
import { WORKSPACE_PROXY } from "../../src/kube/kinds.ts";
import type { Adapter, Goal, Thing } from "../../src/ledger/adapter.ts";
import { MARK_LABEL_PREFIX } from "../../src/ledger/evidence.ts";
import { loadLedger, type OwningKind } from "../../src/owner/owning-kind.ts";
import type { CoderRoute } from "../../src/owner/routes.ts";
import { parseStatus, type Registration } from "./spec.ts";

const DEFAULT_ICON = "/emojis/1f310.png";

function asThing(proxy: WorkspaceProxy): Thing<WorkspaceProxy> {
  return { id: proxy.id, name: proxy.name, label: proxy.display_name, remote: proxy };
}

/** The ID that a token claims. Anything else cannot be a token, and might not even be fit for a header. */
export function proxyIDIn(token: string): string | undefined {
  return /^([0-9a-f-]{36}):[!-~]{64}$/.exec(token)?.[1];
}

async function may(coder: CoderClient, action: "read" | "create" | "update"): Promise<boolean> {
  return (await coder.can({ allowed: { action, resourceType: "workspace_proxy" } })).allowed;
}

/** The proxy as it is. Coder refuses an update in which any of these is empty. */
function unchanged({ name, display_name, icon_url }: WorkspaceProxy): ProxyUpdate {
  return { name, display_name: display_name || name, icon: icon_url || DEFAULT_ICON };
}

export const adapter: Adapter<CoderClient, WorkspaceProxy> = {
  noun: "workspace proxy",
  // The first region is Coder itself, which must never be imported.
  list: async (coder) => (await coder.listProxies()).filter(({ name }) => name !== "primary").map(asThing),
  seesAll: (coder) => may(coder, "read"),
  remove: (coder, { id }) => coder.deleteProxy(id),
  async identify(coder, token) {
    const id = proxyIDIn(token);
    if (!id) return undefined;
    // Side by side, for a slow Coder. The second read matters only if the token works.
    const proxy = coder.getProxy(id);
    void Promise.allSettled([proxy]);
    return (await coder.proxyTokenWorks(token)) ? asThing(await proxy) : undefined;
  },
  reissue: async (coder, { id, remote }) =>
    (await updateProxy(coder, id, { ...unchanged(remote), regenerate_token: true })).proxy_token,
};

export function updateProxy(coder: CoderClient, id: string, update: ProxyUpdate) {
  const refusal = "The token may not change workspace proxies";
  return forbiddenIfNot(() => may(coder, "update"), refusal, coder.updateProxy(id, update));
}

export const workspaceProxies: OwningKind<WorkspaceProxy> = {
  ...WORKSPACE_PROXY,
  adapter,
  readLedger: (object) => loadLedger(parseStatus(object)),
};

export function goalFor(wanted: Registration, route: CoderRoute): Goal<CoderClient, WorkspaceProxy> {
  const { coder } = route;
  return {
    route,
    name: wanted.name,
    marked: true,
    secretRef: wanted.secretRef,
    retains: wanted.retains,
    followsDeployment: true,
    async create({ name, label }) {
      const { proxy, proxy_token } = await forbiddenIfNot(
        () => may(coder, "create"),
        "The token may not create workspace proxies",
        coder.createProxy({ name, display_name: label, icon: wanted.icon ?? DEFAULT_ICON }),
      );
      return { thing: asThing(proxy), value: proxy_token };
    },
  };
}

/** The update that gives a proxy the spec's display name and icon, if it needs one. What the spec leaves out stays. */
export function restyling(proxy: WorkspaceProxy, wanted: Registration): ProxyUpdate | undefined {
  const unmarked = proxy.display_name.startsWith(MARK_LABEL_PREFIX) ? proxy.name : proxy.display_name;
  const display_name = wanted.displayName ?? unmarked;
  const icon_url = wanted.icon ?? proxy.icon_url;
  if (display_name === proxy.display_name && icon_url === proxy.icon_url) return undefined;
  return unchanged({ ...proxy, display_name, icon_url });
}
