// Workspace proxies, as the resource that a CoderWorkspaceProxy owns in Coder.
import type { CoderClient } from "../../src/coder/client.ts";
import type { Connection } from "../../src/controller/connections.ts";
import {
  type DesiredResource,
  explainRefusal,
  type ExternalResource,
} from "../../src/controller/external.ts";
import { loadLedger } from "../../src/controller/stored-ledger.ts";
import { WORKSPACE_PROXY } from "../../src/kube/kinds.ts";
import { IMPORT_ANNOTATION } from "../../src/ledger/annotations.ts";
import { MARK_LABEL_PREFIX } from "../../src/ledger/evidence.ts";
import type { Observed } from "../../src/ledger/input.ts";
import {
  createProxy,
  deleteProxy,
  getProxy,
  listProxies,
  proxyTokenWorks,
  type ProxyUpdate,
  updateProxy,
  type WorkspaceProxy,
} from "./api.ts";
import { parseStatus, type Registration } from "./spec.ts";

const DEFAULT_ICON = "/emojis/1f310.png";

function asObserved(proxy: WorkspaceProxy): Observed<WorkspaceProxy> {
  return { id: proxy.id, name: proxy.name, displayName: proxy.display_name, remote: proxy };
}

/** The ID that a token claims. Anything else cannot be a token, and might not even be fit for a header. */
export function proxyIDIn(token: string): string | undefined {
  return /^([0-9a-f-]{36}):[!-~]{64}$/.exec(token)?.[1];
}

/** The proxy as it is. Coder refuses an update in which any of these is empty. */
function unchanged({ name, display_name, icon_url }: WorkspaceProxy): ProxyUpdate {
  return { name, display_name: display_name || name, icon: icon_url || DEFAULT_ICON };
}

export function sendUpdate(
  coder: CoderClient,
  id: string,
  update: ProxyUpdate,
): ReturnType<typeof updateProxy> {
  return explainRefusal(updateProxy(coder, id, update), workspaceProxies, coder, "update");
}

export const workspaceProxies: ExternalResource<WorkspaceProxy> = {
  owner: WORKSPACE_PROXY,
  noun: "workspace proxy",
  reasons: {
    condition: "ProxyRegistered",
    creating: "RegisteringProxy",
    nameInUse: "NameConflict",
    coderFailed: "CoderUnavailable",
    nameAdvice: `Choose another proxyName, delete that proxy in Coder, or take it over with the annotation ${IMPORT_ANNOTATION}=<its ID>.`,
    role: "owner, or with spec.bootstrap put one in its Secret",
  },
  permission: { resourceType: "workspace_proxy" },
  idIn: proxyIDIn,
  // The first region is Coder itself, which must never be imported.
  list: async (coder) => (await listProxies(coder)).filter(({ name }) => name !== "primary").map(asObserved),
  delete: (coder, { id }) => deleteProxy(coder, id),
  secret: {
    async identify(coder, token) {
      const id = proxyIDIn(token);
      return id && (await proxyTokenWorks(coder, token)) ? asObserved(await getProxy(coder, id)) : undefined;
    },
    reissue: async (coder, { id, remote }) =>
      (await sendUpdate(coder, id, { ...unchanged(remote), regenerate_token: true })).proxy_token,
  },
  readLedger: (object) => loadLedger(parseStatus(object)),
};

export function desiredProxy(
  { name, icon, secretRef, retains }: Registration,
  place: Connection,
): DesiredResource {
  return {
    place,
    name,
    marked: true,
    secretRef,
    retains,
    followsDeployment: true,
    async create({ displayName }) {
      const { proxy, proxy_token } = await createProxy(place.coder, {
        name,
        display_name: displayName,
        icon: icon ?? DEFAULT_ICON,
      });
      return { observed: asObserved(proxy), value: proxy_token };
    },
  };
}

/** The update that gives a proxy the spec's display name and icon, if it needs one. What the spec leaves out stays. */
export function appearanceUpdate(proxy: WorkspaceProxy, wanted: Registration): ProxyUpdate | undefined {
  const unmarked = proxy.display_name.startsWith(MARK_LABEL_PREFIX) ? proxy.name : proxy.display_name;
  const display_name = wanted.displayName ?? unmarked;
  const icon_url = wanted.icon ?? proxy.icon_url;
  if (display_name === proxy.display_name && icon_url === proxy.icon_url) return undefined;
  return unchanged({ ...proxy, display_name, icon_url });
}
