// Turns the tokens that src/access grants into the routes that the ledger may take.
import { type Access, boundGrant, targetGrant } from "../access/binding.ts";
import { type Grant, mayGoTo } from "../access/grant.ts";
import type { CoderClient } from "../coder/client.ts";
import type { Target } from "../coder/target.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Adapter, Route } from "../ledger/adapter.ts";
import { holdStill } from "../ledger/lifecycle.ts";
import { isRoute, type Scene } from "../ledger/pass.ts";
import { sameDeployment } from "../ledger/plan.ts";
import type { Ledger, LedgerRecord, Problem } from "../ledger/record.ts";
import type { HookContext } from "../service/hook.ts";
import type { OwningKind } from "./owning-kind.ts";

export type CoderRoute = Route<CoderClient>;
export type Router = (record: LedgerRecord) => CoderRoute | Problem;

export function targetOf(grant: Grant): Target {
  const { controlPlaneUID, apiURL, token, caBundle, serverName } = grant;
  const trust = caBundle || serverName ? { caBundle, serverName } : undefined;
  return { key: controlPlaneUID, url: apiURL, token, trust };
}

/** A managed Coder with TLS still answers on its Service's plain port, which records from before then name. */
function isPlainPortOf({ url, controlPlaneName }: Grant, recordedURL: string): boolean {
  const [own, recorded] = [URL.parse(url), URL.parse(recordedURL)];
  const isService =
    own?.hostname.startsWith(`${controlPlaneName}.`) && own.hostname.endsWith(".svc.cluster.local");
  return (
    isService === true &&
    own?.protocol === "https:" &&
    recorded?.protocol === "http:" &&
    recorded.hostname === own.hostname
  );
}

/** `redact` lists further secret values that Coder might echo. */
export function routeOver(
  grant: Grant,
  context: HookContext,
  redact?: readonly string[],
  { quotes }: Pick<Target, "quotes"> = {},
): CoderRoute {
  const coder = context.coder.connect({ redact, quotes, ...targetOf(grant) }, { recent: context.recent });
  return {
    coder,
    controlPlaneRefName: grant.controlPlaneName,
    controlPlaneUID: grant.controlPlaneUID,
    coderURL: grant.url,
    deploymentID: grant.deploymentID,
    alsoServes: (url) => url === grant.apiURL || isPlainPortOf(grant, url),
    liveDeploymentID: async () => (await coder.buildInfo()).deployment_id,
  };
}

/** What is being cleaned up may hold values whose Secrets are gone, so Coder's words cannot be scrubbed and are left out. */
export function cleanupRoute(grant: Grant, context: HookContext): CoderRoute {
  return routeOver(grant, context, undefined, { quotes: false });
}

/** Any token of this namespace for the record's database. Anyone can run a server that claims another's IDs, so no other namespace will do. */
export function neighbouringGrants(access: Access, record: LedgerRecord): Grant[] {
  const working = access.planes.flatMap((plane) => targetGrant(access, plane, { closing: true }).grant ?? []);
  // A control plane reports no access once its source Secret is gone, though its copy of the token still works.
  const usable = working.length > 0 ? working : access.grants.filter((grant) => mayGoTo(grant, grant.apiURL));
  return usable.filter(({ deploymentID }) => deploymentID === record.deploymentID);
}

/** A record's own control plane. Failing that, the target, if it serves the same database. */
export function routerFor(
  access: Access,
  context: HookContext,
  target: CoderRoute | undefined,
  { lastChance = false } = {},
): Router {
  return (record) => {
    const grant = boundGrant(access, record, lastChance);
    if ("token" in grant) {
      return grant.controlPlaneUID === target?.controlPlaneUID ? target : cleanupRoute(grant, context);
    }
    return target && grant.reason === "ControlPlaneChanged" && sameDeployment(record, target)
      ? target
      : grant;
  };
}

/** The value of a record that is no longer wanted may be in no Secret any more, whichever token cleans it up. */
function unquotedInCleanup(routeFor: Router): Router {
  return (record) => {
    const route = routeFor(record);
    const unwanted = ["abandoned", "replaced", "retired"].includes(record.state);
    return unwanted && isRoute(route) ? { ...route, coder: route.coder.withoutQuotes() } : route;
  };
}

export function sceneFor<Remote>(
  owner: Pick<KubeObject["metadata"], "uid" | "annotations">,
  context: HookContext,
  parts: { adapter: Adapter<CoderClient, Remote> } & Pick<
    Scene<CoderClient, Remote>,
    "routeFor" | "secret" | "users" | "leftoverIDs"
  >,
): Scene<CoderClient, Remote> {
  const { marks, now, clock, record } = context;
  return {
    ownerUID: owner.uid,
    annotations: owner.annotations,
    marks,
    now,
    clock,
    record,
    forgetReads: context.coder.forgetReads,
    ...parts,
    routeFor: unquotedInCleanup(parts.routeFor),
  };
}

/** The ledger of an object whose spec or credentials failed their checks. Nothing is sent to Coder. */
export function heldLedger<Remote>(
  kind: OwningKind<Remote>,
  parent: KubeObject,
  context: HookContext,
  ledger = kind.readLedger(parent),
): Ledger {
  const routeFor = routerFor({ planes: [], grants: [] }, context, undefined);
  return holdStill(ledger, sceneFor(parent.metadata, context, { adapter: kind.adapter, routeFor }));
}
