// The Service of a kind whose pods listen.
import type { Static, TObject } from "@sinclair/typebox";
import type { ServicePort } from "kubernetes-types/core/v1.js";
import { SERVICES } from "../kube/kinds.ts";
import { type Manifest, manifestOf } from "../kube/objects.ts";
import { count, oneOf, optional, textMap } from "../kube/schema.ts";
import { normalize } from "./normalize.ts";
import type { ChildIdentity } from "./render.ts";

const DEFAULT_TYPE = "ClusterIP";
const DEFAULT_PORT = 80;

export const serviceFields = {
  type: optional(
    oneOf([DEFAULT_TYPE, "NodePort", "LoadBalancer"], "The Service's type.", { default: DEFAULT_TYPE }),
  ),
  port: optional(count("The Service's port.", { maximum: 65_535, default: DEFAULT_PORT })),
  annotations: optional(textMap("Annotations for the Service.")),
};
export type ServiceSettings = Static<TObject<typeof serviceFields>>;

/** Zero means the default, as it does for the Go operator. */
export function servicePort(settings: ServiceSettings | undefined): number {
  return settings?.port || DEFAULT_PORT;
}

/** The identity's labels are the selector. */
export function renderService(
  identity: ChildIdentity,
  settings: ServiceSettings | undefined,
  ports: readonly ServicePort[],
): Manifest {
  return manifestOf(SERVICES, normalize({ ...identity, annotations: settings?.annotations }), {
    spec: {
      type: settings?.type ?? DEFAULT_TYPE,
      selector: identity.labels,
      ports: ports.map((port) => ({ ...port, protocol: "TCP" })),
    },
  });
}
