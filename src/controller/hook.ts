// The hooks that Metacontroller calls. Routes, CRDs and Metacontroller's controllers are all generated from these.
import type { TSchema } from "@sinclair/typebox";
import type { Clock } from "../coder/clock.ts";
import type { CoderCall } from "../coder/gateway.ts";
import type { Result } from "../kube/conditions.ts";
import type { ResourceType } from "../kube/kinds.ts";
import type { KubeObject, Manifest } from "../kube/objects.ts";
import type {
  DecoratorRequest,
  DecoratorResponse,
  RelatedRule,
  SyncRequest,
  SyncResponse,
} from "../kube/protocol.ts";
import type { LedgerEvent } from "../ledger/input.ts";
import type { Marks } from "../ledger/marks.ts";

/** What the install allows. */
export interface Policy {
  allowExtraRules: boolean;
  /** The platform assigns pods' user and group IDs, as OpenShift does. */
  platformUserIDs: boolean;
  /** What follows `.svc.` in the DNS name of a Service. */
  clusterDomain: string;
}

export const DEFAULT_POLICY: Policy = {
  allowExtraRules: false,
  platformUserIDs: false,
  clusterDomain: "cluster.local",
};

/** All that a hook call may use besides its request. */
export interface ReconcileContext {
  /** When the call began. Every read of Coder that is not `recent` is later. */
  now: number;
  clock: Clock;
  coder: CoderCall;
  /** Reads may be up to 30 s old. Unless they only confirm the status, the call is repeated with fresh reads. */
  recent: boolean;
  marks: Marks;
  policy: Policy;
  /** Bytes for passwords. */
  randomBytes: (length: number) => Buffer;
  /** Logs and counts an effect or a leftover. */
  record: (event: LedgerEvent) => void;
}

export interface PrinterColumn {
  name: string;
  type: "string" | "integer" | "boolean" | "date";
  jsonPath: string;
  priority?: number;
}

export interface CelRule {
  rule: string;
  message: string;
}

export interface ResourceDefinition extends ResourceType {
  /** What `kubectl get` accepts in place of the plural. It starts with `c`, to stay clear of other projects' names. */
  shortName: string;
  description: string;
  clusterScoped?: boolean;
  spec: TSchema;
  status: TSchema;
  /** Rules on the whole object. Rules on a field are that schema's `x-kubernetes-validations`. */
  rules?: CelRule[];
  /** Shown after Ready and Reason, and before Age and Message. */
  columns: PrinterColumn[];
  scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath: string };
}

export type Preview = { children: Manifest[] } | { fault: Result };

type Handler<Request, Response> = (
  request: Request,
  context: ReconcileContext,
) => Response | Promise<Response>;

/** Served at /hooks/<plural>/…, by a CompositeController named for that plural. */
export interface CompositeHook {
  type: "composite";
  resource: ResourceDefinition;
  children: ResourceType[];
  /** Every type that `customize` may name. */
  related: ResourceType[];
  customize: (parent: KubeObject) => RelatedRule[];
  sync: Handler<SyncRequest, SyncResponse>;
  finalize: Handler<SyncRequest, SyncResponse>;
  /** For `coder-sync render`: the children that an object would get, without Coder or a cluster. `neighbours` share its namespace. */
  preview?: (parent: KubeObject, neighbours: KubeObject[], policy: Policy) => Preview;
  /** What a person must know before `migrate` takes this object over from the Go operator. */
  takeOverNote?: (parent: KubeObject) => string | undefined;
  /** True if replacing its pods could erase data, so that `migrate` must not. */
  mayHoldDataInPod?: (parent: KubeObject) => boolean;
}

/** Served at /hooks/<name>/…, by a DecoratorController of that name. */
export interface DecoratorHook {
  type: "decorator";
  name: string;
  resources: (RelatedRule & { ignoreStatusChanges?: boolean })[];
  attachments?: ResourceType[];
  related?: ResourceType[];
  customize?: (parent: KubeObject) => RelatedRule[];
  sync: Handler<DecoratorRequest, DecoratorResponse>;
  finalize?: Handler<DecoratorRequest, DecoratorResponse>;
}

export type Hook = CompositeHook | DecoratorHook;

export function hookName(hook: Hook): string {
  return hook.type === "composite" ? hook.resource.plural : hook.name;
}
