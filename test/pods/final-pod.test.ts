import { expect, test } from "vitest";
import { render } from "../../src/cli/render.ts";
import { hooks } from "../../src/main.ts";
import { scratch } from "../server/support.ts";
import { POD_KINDS } from "./kinds.ts";

const pod = (spec) => ({ podTemplate: { spec } });
const own = (more) => pod({ containers: [{ name: "coder", ...more }] });
const side = (name, more) => ({ name, image: "side:1", ...more });
const withCA = { certs: { secrets: [{ name: "company-ca", key: "ca.crt" }] } };
const scratchAt = (name, mountPath) => ({
  volumes: [{ name, emptyDir: {} }],
  volumeMounts: [{ name, mountPath }],
});
const onNode = (containerPort, more) => ({ ports: [{ containerPort, hostPort: 53, ...more }] });

async function messagesFor(which, spec) {
  const path = scratch()("f.yaml", JSON.stringify(POD_KINDS[which].manifest(spec)));
  return (await render(hooks, [path], { namespace: "coder" })).messages;
}

test.each([
  ["server", own({ ports: [{ name: "http", containerPort: 9000 }] }), "two ports named http"],
  [
    "server",
    own({ ports: [{ name: "web", containerPort: 8080 }] }),
    "no port named http, which its readinessProbe calls",
  ],
  [
    "server",
    { ...withCA, ...pod({ initContainers: [side("git-ca-bundle")] }) },
    "adds a container named git-ca-bundle",
  ],
  [
    "server",
    { ...withCA, ...scratchAt("ca-cert-company-ca", "/a") },
    "adds a volume named ca-cert-company-ca",
  ],
  [
    "proxy",
    { tls: { secretNames: ["eu"] }, ...scratchAt("a", "/etc/ssl/certs/coder/eu") },
    "two mounts at /etc/ssl/certs/coder/eu",
  ],
  [
    "pool",
    pod({ containers: [side("a", onNode(1)), side("b", onNode(2))] }),
    "port 53/TCP would be used twice",
  ],
  ["pool", pod({ hostNetwork: true, containers: [side("a", onNode(1))] }), "which hostNetwork forbids"],
  [
    "pool",
    pod({ containers: [side("a", { livenessProbe: { tcpSocket: { port: "web" } } })] }),
    "no port named web",
  ],
  [
    "pool",
    pod({
      containers: [side("a", { securityContext: { privileged: true, allowPrivilegeEscalation: false } })],
    }),
    "privileged without",
  ],
  ["pool", pod({ hostAliases: [{ ip: "192.0.2.1", hostnames: ["Git.test"] }] }), "must be in lower case"],
])("render finds a mistake that shows only in the finished pod of a %s (%#)", async (which, spec, fault) => {
  expect(await messagesFor(which, spec)).toEqual([expect.stringContaining(fault)]);
});

test.each([
  ["server", own({ ports: [{ containerPort: 8080, hostPort: 80 }] })],
  ["server", pod({ initContainers: [side("git-ca-bundle")] })],
  ["server", pod({ containers: [side("a", { ports: [{ name: "http", containerPort: 9000 }] })] })],
  ["pool", pod({ containers: [side("a", onNode(1)), side("b", onNode(2, { protocol: "UDP" }))] })],
])("render accepts what only looks like such a mistake in a %s (%#)", async (which, spec) => {
  expect(await messagesFor(which, spec)).toEqual([]);
});
