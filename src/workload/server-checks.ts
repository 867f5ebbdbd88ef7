// What must hold before a server's children are written. No check here does any I/O.
import { checkPodsCanVerify, type ControlPlane } from "../access/control-plane.ts";
import { checkConsent } from "../access/credential.ts";
import { checkPodCredentials } from "../access/pod-credentials.ts";
import { checkChildNames } from "../controller/child-names.ts";
import type { Input } from "../controller/kind.ts";
import { firstUnready, type Result } from "../kube/conditions.ts";
import { findSecret } from "../kube/protocol.ts";
import { checkIngress } from "./ingress.ts";
import { checkAccountLabels, checkPodSettings } from "./pod-checks.ts";
import { checkInputs } from "./pod-inputs.ts";
import { type Server, serverInputs, type ServerSpec } from "./server.ts";
import { checkService } from "./service.ts";
import { hasTLS, ownCertificates, tlsSecrets } from "./tls.ts";

/** The rules that the schema cannot state, as `field: complaint`. */
export function checkServerSpec(
  spec: ServerSpec,
  container: string,
  probes: readonly string[],
): string | undefined {
  return (
    checkPodSettings(spec, container, probes) ??
    checkAccountLabels(spec) ??
    checkService(spec.service, hasTLS(spec)) ??
    checkIngress(spec.expose?.ingress)
  );
}

/** The first child whose name another object has. */
export function checkServerNames(server: Server, input: Input, spec: ServerSpec): Result | undefined {
  return checkChildNames(input, server.childNames(input.parent, spec), server.identity(input.parent).labels);
}

/** The first Secret that may not go to pods which talk to `url`. */
export function checkServerSecrets(
  { parent, related, access }: Input,
  spec: ServerSpec,
  url: string,
): Result | undefined {
  const secret = (name: string) => findSecret(related, parent, name);
  const use = { field: "spec.tls.secretNames", destinations: [url], as: "mount" } as const;
  return (
    checkPodCredentials(spec, url, secret, access.planes) ??
    tlsSecrets(spec)
      .map((name) => checkConsent(secret(name), { ...use, name }, access.planes))
      .find(Boolean)
  );
}

/**
 * Why a new pod could not start. This reads the spec's Secrets, so it comes after their owners' consent. `plane` is
 * given if the pods call that control plane's URL.
 */
export function checkServerStarts<Spec extends ServerSpec>(
  server: Server<Spec>,
  input: Input,
  spec: Spec,
  plane: ControlPlane | undefined,
): Result | undefined {
  return firstUnready(
    checkInputs(input, serverInputs(spec)),
    ownCertificates(input, spec).fault,
    server.program.checkStartup(input, spec),
    plane && checkPodsCanVerify(plane),
  );
}
