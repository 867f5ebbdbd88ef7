// The work in Coder for a proxy whose token we make.
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { WorkspaceProxy } from "../../src/coder/types.ts";
import { ready, reconciling, stalled } from "../../src/kube/conditions.ts";
import { annotation } from "../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import type { Goal, Outcome } from "../../src/ledger/adapter.ts";
import { sameName } from "../../src/ledger/evidence.ts";
import { problemOf } from "../../src/ledger/failure.ts";
import { IMPORT_ANNOTATION } from "../../src/ledger/settle.ts";
import { outcomeStanding, problemStanding, type Standing, type Vocabulary } from "../../src/owner/reports.ts";
import { type CoderRoute, routeOver } from "../../src/owner/routes.ts";
import type { HookContext } from "../../src/service/hook.ts";
import { goalFor, restyling, updateProxy } from "./adapter.ts";
import { routeWith } from "./bootstrap.ts";
import type { Checks } from "./checks.ts";
import { parseStatus, type Registration } from "./spec.ts";
import { awaitsTakeOver } from "./status.ts";

/** On a `bootstrap` credential's Secret, it stands for a control plane's `spec.allowImports`. */
const ALLOW_IMPORTS_ANNOTATION = "coder.com/allow-imports";

const WORDS: Vocabulary = {
  creating: "RegisteringProxy",
  nameInUse: "NameConflict",
  coderFailed: "CoderUnavailable",
  nameAdvice: `Choose another proxyName, delete that proxy in Coder, or take it over with the annotation ${IMPORT_ANNOTATION}=<its ID>.`,
  role: "owner, or with spec.bootstrap put one in its Secret",
};

function failure(error: CoderError): Standing {
  return problemStanding(problemOf(error), WORDS, error.retryAfterMs);
}

/** Why the proxy that the annotation names may not be imported, if it may not. */
function importRefusal({ parent, related }: SyncRequest, { source, plane }: Checks): Standing | undefined {
  const refuse = (advice: string) => ({
    verdict: stalled("ImportNotAllowed", `${advice}, or remove the annotation ${IMPORT_ANNOTATION}.`),
  });
  if (source?.type !== "bootstrap") {
    if (plane?.spec?.allowImports) return undefined;
    return refuse(`Set spec.allowImports on control plane ${plane?.metadata.name}`);
  }
  const { name } = source.login.secretRef;
  if (annotation(findSecret(related, parent, name), ALLOW_IMPORTS_ANNOTATION) === "true") return undefined;
  return refuse(`If its owner agrees, annotate Secret ${name} with ${ALLOW_IMPORTS_ANNOTATION}=true`);
}

async function targetRoute(request: SyncRequest, { source }: Checks, context: HookContext) {
  if (source?.type === "control-plane") return routeOver(source.grant, context);
  if (source?.type !== "bootstrap") return undefined;
  const route = routeWith(request.parent, source.login, source.token, context);
  const deploymentID = await attempt(route.liveDeploymentID());
  return deploymentID instanceof CoderError ? deploymentID : { ...route, deploymentID };
}

export interface Aim {
  goal?: Goal<CoderClient, WorkspaceProxy>;
  /** Why there is no goal, though every check passed. */
  obstacle?: Standing;
}

export async function takeAim(
  request: SyncRequest,
  wanted: Registration,
  checks: Checks,
  context: HookContext,
): Promise<Aim> {
  const { parent, children, related } = request;
  if (!checks.source || checks.source.type === "given") return {};
  const observed = parseStatus(parent);
  const inheritsSecret = checks.source.type === "bootstrap" && awaitsTakeOver(observed);
  const { name } = wanted.secretRef;
  if (inheritsSecret && findSecret(related, parent, name) && !findSecret(children, parent, name)) {
    const message = `Waiting for Secret ${name} to become this object's child.`;
    return { obstacle: { verdict: reconciling(WORDS.creating, message) } };
  }
  // The annotation stays after an import, and must not hold up the proxy if the permission is then taken back.
  const importID = annotation(parent, IMPORT_ANNOTATION)?.trim().toLowerCase() || undefined;
  const refusal = importID === undefined ? undefined : importRefusal(request, checks);
  if (refusal && !observed.records?.some(({ id }) => id)) return { obstacle: refusal };

  const route = await targetRoute(request, checks, context);
  if (route instanceof CoderError) return { obstacle: failure(route) };
  return {
    goal: route && { ...goalFor(wanted, route), inheritsSecret, importID: refusal ? undefined : importID },
  };
}

/** It is not put back, since Coder answers 500 to a rename onto a taken name, and that would pass for an outage. */
function renamed(shown: string, recorded: string): Standing {
  const advice = `Give it the name ${JSON.stringify(recorded)} again. A change of proxyName would replace it.`;
  const message = `Someone renamed the proxy to ${JSON.stringify(shown)} in Coder. ${advice}`;
  return { verdict: stalled("RenamedExternally", message) };
}

/** Where the registration stands, once a proxy that may be updated has been given its display name and icon. */
export async function finishRegistration(
  { parent }: SyncRequest,
  wanted: Registration,
  outcome: Outcome<WorkspaceProxy>,
  route: CoderRoute | undefined,
): Promise<Standing | undefined> {
  if (outcome.state === "idle" || outcome.state === "forbidden") return undefined;
  if (outcome.state !== "current") return outcomeStanding(parent, outcome, WORDS);
  const { id, remote } = outcome.thing;
  if (!sameName(remote.name, outcome.record.name)) return renamed(remote.name, outcome.record.name);
  const update = restyling(remote, wanted);
  const answer = update && route && (await attempt(updateProxy(route.coder, id, update)));
  if (answer instanceof CoderError) return failure(answer);
  return { verdict: ready("ProxyRegistered", `Coder has workspace proxy ${JSON.stringify(remote.name)}.`) };
}
