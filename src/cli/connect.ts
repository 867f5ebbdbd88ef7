// `coder-sync connect`: the manifests that connect a Coder that already runs. It calls neither Coder nor a cluster.
import { Value } from "@sinclair/typebox/value";
import { CREDENTIAL_LABEL, DESTINATIONS_ANNOTATION, MAX_VALUE_BYTES } from "../access/credential.ts";
import { TOKEN_KEY } from "../access/operator-token.ts";
import { BAD_URL, originOf } from "../access/origins.ts";
import { DEFAULT_POLICY, type Hook } from "../controller/hook.ts";
import { CONTROL_PLANE } from "../kube/kinds.ts";
import type { KubeObject, Manifest } from "../kube/objects.ts";
import { Namespace } from "./admission.ts";
import { toYAML } from "./kubectl-yaml.ts";

interface ConnectOptions {
  name: string;
  namespace?: string;
  createNamespace?: boolean;
}

function controlPlaneFor(url: string, { name, namespace }: ConnectOptions): Manifest {
  const { apiVersion, kind } = CONTROL_PLANE;
  const external = { url, tokenSecretRef: { name: `${name}-token` } };
  return { apiVersion, kind, metadata: { name, namespace }, spec: { external } };
}

function secretFor(url: string, token: string, { name, namespace }: ConnectOptions): Manifest {
  const labels = { [CREDENTIAL_LABEL]: "true" };
  const annotations = { [DESTINATIONS_ANNOTATION]: new URL(url).origin };
  const metadata = { name: `${name}-token`, namespace, labels, annotations };
  return { apiVersion: "v1", kind: "Secret", metadata, type: "Opaque", data: { [TOKEN_KEY]: btoa(token) } };
}

/** No message repeats an argument, since a token is easily pasted in the wrong place. */
function argumentFault(hooks: readonly Hook[], url: string, options: ConnectOptions): string | undefined {
  if (!originOf(url)) return `The URL ${BAD_URL}, such as https://coder.example.com.`;
  // A control plane's name goes into labels, so it has the same limits as a namespace's.
  for (const option of ["name", "namespace"] as const) {
    const value = options[option];
    if (value !== undefined && !(value && Value.Check(Namespace, value)))
      return `--${option} ${Namespace.hint}.`;
  }
  const hook = hooks.find((each) => each.type === "composite" && each.resource.kind === CONTROL_PLANE.kind);
  const plane = controlPlaneFor(url, options) as KubeObject;
  const preview = hook?.type === "composite" ? hook.preview?.(plane, [], DEFAULT_POLICY) : undefined;
  return preview && "fault" in preview ? preview.fault.message : undefined;
}

/** Stops reading once the input is too long to be a token. */
async function readStart(input: AsyncIterable<Buffer>): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of input) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_VALUE_BYTES) break;
  }
  return bytes;
}

function tokenFault(bytes: Buffer, token: string): string | undefined {
  if (bytes.length > MAX_VALUE_BYTES) return `is over ${MAX_VALUE_BYTES} bytes`;
  if (!token) return "is empty";
  if (/\s/.test(token)) return "holds more than one word";
  if (/["']/.test(token)) return "holds quotation marks";
  return /^[!-~]+$/.test(token) ? undefined : "holds characters that no token has; is it UTF-16?";
}

/** Any fault leaves `output` empty, so that a pipeline applies nothing. `messages` go to standard error. */
export async function connect(
  hooks: readonly Hook[],
  url: string,
  input: AsyncIterable<Buffer>,
  options: ConnectOptions,
) {
  const badArgument = argumentFault(hooks, url, options);
  if (badArgument) return { exitCode: 2, output: "", messages: [badArgument] };

  const bytes = await readStart(input);
  // trim() also drops a byte order mark.
  const token = bytes.toString().trim();
  const badToken = tokenFault(bytes, token);
  if (badToken) {
    const message = `Standard input must be one Coder API token, as \`coder tokens create\` prints it, but it ${badToken}`;
    return { exitCode: 1, output: "", messages: [message] };
  }

  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: options.namespace } };
  const objects = [
    ...(options.createNamespace ? [namespace] : []),
    secretFor(url, token, options),
    controlPlaneFor(url, options),
  ];
  return { exitCode: 0, output: objects.map(toYAML).join("---\n"), messages: [] };
}
