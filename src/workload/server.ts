// A server is one of Coder's programs that signs in with a secret value, listens behind a Service, and has no rights
// in Kubernetes: a proxy or a gateway. A kind declares it, and this file names and renders its children.
import type { Container } from "kubernetes-types/core/v1.js";
import type { ControlPlane } from "../access/control-plane.ts";
import type { ChildName } from "../controller/child-names.ts";
import type { Input } from "../controller/kind.ts";
import type { Result } from "../kube/conditions.ts";
import { DEPLOYMENTS, SERVICES } from "../kube/kinds.ts";
import { fitName, shortHash, standardLabels } from "../kube/names.ts";
import type { KubeObject, Manifest } from "../kube/objects.ts";
import type { SyncRequest } from "../kube/protocol.ts";
import { withAnnotations } from "../kube/restate.ts";
import { accountsStillInUse } from "./accounts-in-use.ts";
import { checksumOf } from "./checksum.ts";
import { type PodContext, renderCoderPods } from "./coder-pods.ts";
import { rolloutResult } from "./deployment.ts";
import { type Ingress, ingressNames, renderIngress } from "./ingress.ts";
import { keyEnv, keyPods, onlyResized, type PodKey, type Wiring } from "./key-pods.ts";
import { withoutLiteralURL } from "./literal-url.ts";
import { inputsOfSettings } from "./pod-inputs.ts";
import type { PodSettings, ServiceAccountSettings } from "./pod-schema.ts";
import {
  type ChildIdentity,
  childIdentity,
  renderServiceAccount,
  secretManifest,
  type Workload,
} from "./render.ts";
import { renderService } from "./service.ts";
import { nextUpdate } from "./staged-update.ts";
import { httpPort, servicePorts, tlsInputs, type TLSSettings } from "./tls.ts";
import { rightsNames } from "./workspace-rights.ts";

export interface ServerSpec extends PodSettings, TLSSettings {
  image?: string;
  replicas?: number;
  serviceAccount?: ServiceAccountSettings;
  expose?: { ingress?: Ingress };
}

/** What differs from one server to another. */
interface Program<Spec> extends Wiring {
  /** The children's `app.kubernetes.io/name`, and what their names begin with. */
  app: string;
  namePrefix: string;
  /** In place of `app`, for the Secret that holds the value. */
  secretApp?: string;
  /** Where the container listens for plain HTTP. */
  port: number;
  /** The pod annotation that restarts the pods when their Coder's URL changes. */
  urlAnnotation: string;
  /** Finds the settings on which the program would exit, or never become ready. */
  checkStartup(request: SyncRequest, spec: Spec): Result | undefined;
  /** What only this program needs. Its variables follow the two that carry the URL and the secret value. */
  workload(
    request: SyncRequest,
    spec: Spec,
  ): Pick<Workload, "strategy" | "pod"> & { container: Omit<Container, "name"> };
}

export const HEALTH = { httpGet: { path: "/healthz", port: "http" } };

const accountOf = ({ name }: ChildIdentity, { serviceAccount }: ServerSpec) =>
  serviceAccount && (serviceAccount.name || name);

/** The Secrets and ConfigMaps that the pods read, apart from their secret value. */
export const serverInputs = (spec: ServerSpec) => [...inputsOfSettings(spec), ...tlsInputs(spec)];

export class Server<Spec extends ServerSpec = ServerSpec> {
  readonly program: Program<Spec>;

  constructor(program: Program<Spec>) {
    this.program = program;
  }

  /** Of the Deployment and the Service. A Service's name cannot have the dots that an object's can. */
  identity(parent: KubeObject): ChildIdentity {
    const { name } = parent.metadata;
    const fitted = fitName(name, { prefix: this.program.namePrefix }).replaceAll(".", "-");
    return childIdentity(parent, fitted, standardLabels(this.program.app, name));
  }

  childNames(parent: KubeObject, spec: Spec): ChildName[] {
    const identity = this.identity(parent);
    const serviceAccountName = accountOf(identity, spec);
    return [
      ...[DEPLOYMENTS, SERVICES].map((type) => ({ type, name: identity.name })),
      ...ingressNames(identity.name, spec.expose?.ingress),
      ...(serviceAccountName ? rightsNames(spec, { serviceAccountName }) : []),
    ];
  }

  serviceURL(parent: KubeObject, spec: Spec): string {
    const { name, namespace } = this.identity(parent);
    return `http://${name}.${namespace}.svc:${httpPort(spec)}`;
  }

  pods(request: SyncRequest) {
    return keyPods(this.program, request, this.identity(request.parent).name);
  }

  secretLabels({ metadata }: KubeObject): Record<string, string> {
    return standardLabels(this.program.secretApp ?? this.program.app, metadata.name);
  }

  blankSecret(parent: KubeObject, name: string): Manifest {
    return secretManifest(childIdentity(parent, name, this.secretLabels(parent)));
  }

  /** Every child but the Secrets. The Deployment comes first. */
  render(
    request: SyncRequest,
    spec: Spec,
    key: PodKey,
    context: Omit<PodContext, "url">,
  ): [Manifest, ...Manifest[]] {
    const { program } = this;
    const identity = this.identity(request.parent);
    const account = accountOf(identity, spec);
    const ports = servicePorts(spec, program.port);
    const ours = program.workload(request, spec);
    const workload = {
      replicas: spec.replicas ?? 1,
      strategy: ours.strategy,
      annotations: {
        [program.checksumAnnotation]: key.checksum,
        [program.urlAnnotation]: shortHash(key.url ?? ""),
      },
      container: {
        // The image's own entrypoint would start a Coder server.
        command: ["/opt/coder"],
        ...ours.container,
        name: program.container,
        env: [...keyEnv(program, key), ...(ours.container.env ?? [])],
        ports: ports.map(({ name, targetPort }) => ({
          name,
          containerPort: Number(targetPort),
          protocol: "TCP",
        })),
        livenessProbe: { ...HEALTH, timeoutSeconds: 5, failureThreshold: 6 },
      },
      pod: {
        automountServiceAccountToken: false,
        ...ours.pod,
        serviceAccountName: account,
        // The API server copies the name to this older field, and back from it if we removed only the newer one.
        serviceAccount: account,
      },
    };
    const deployment = renderCoderPods(request, identity, spec, workload, { ...context, url: key.url });
    return [
      withAnnotations(deployment, key.given?.annotations ?? {}),
      renderService(identity, spec.service, ports),
      ...renderIngress(identity, spec.expose?.ingress, httpPort(spec)),
      ...(account ? renderServiceAccount({ ...identity, name: account }, spec.serviceAccount) : []),
    ];
  }

  /** The next state of those children, and how their rollout stands. Without `key`, only the number of pods changes. */
  rollOut(input: Input, spec: Spec, key: PodKey | undefined, plane: ControlPlane | undefined) {
    const { name } = this.identity(input.parent);
    const { deployment } = this.pods(input);
    const rollout = (children: Manifest[]) => ({
      children,
      result: rolloutResult(name, deployment, children),
    });
    if (!key) return rollout(onlyResized(input.children, deployment, spec.replicas ?? 1));
    const { marks, policy } = input.context;
    const inputs = checksumOf(input, serverInputs(spec), deployment, marks);
    const [wanted, ...others] = this.render(input, spec, key, { plane, policy, inputs });
    return rollout([
      nextUpdate(key.given ? wanted : withoutLiteralURL(this.pods(input), wanted), deployment),
      ...others,
      ...accountsStillInUse(input, deployment, others),
    ]);
  }
}
