import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { generate } from "selfsigned";
import { expect, onTestFinished, test } from "vitest";
import { emptyWorld, HOST, lasting, managed } from "../control-plane/support.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { sampleTest } from "../support/field.ts";
import { plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { configMap } from "./kinds.ts";

const run = promisify(execFile);
const certs = { secrets: [{ name: "company", key: "ca.crt" }] };
const podOf = (world, name) => world.get("Deployment", name).spec.template.spec;
const secretsOf = (pod) => (pod.volumes ?? []).flatMap(({ secret }) => secret ?? []);

async function licensedWorld() {
  const { world } = await emptyWorld();
  world.addCoder(`http://${HOST}`, { firstUser: false });
  return world;
}

async function withCA(data) {
  const world = await licensedWorld();
  await world.apply(plainSecret("company", data), managed({ ...lasting, certs }), provisioner());
  await world.run(MINUTE);
  return world;
}

/** Resolves to a way to ask whether git, with these variables, accepts a server that has this certificate. */
async function gitServer({ cert, key }) {
  const server = createServer({ cert, key }, (_request, response) => response.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const url = `https://127.0.0.1:${server.address().port}/modules.git`;
  return (env) =>
    run("git", ["ls-remote", url], { env: { PATH: process.env.PATH, ...env }, cwd: tmpdir() }).then(
      () => true,
      ({ stderr }) => (/certificate/.test(stderr) ? false : stderr),
    );
}

test.each(["main", "provisioner-p"])(
  "git in the pods of %s trusts the company's CA and the image's",
  async (name) => {
    const company = await testCertificate();
    // OpenSSL finds a CA by its name, so this one needs another name than the company's.
    const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
    const stock = await generate([{ name: "commonName", value: "Public" }], {
      keyType: "ec",
      algorithm: "sha256",
      extensions,
    });
    const world = await withCA({ "ca.crt": company.ca.trim() });
    const {
      initContainers: [init],
    } = podOf(world, name);
    const root = mkdtempSync(join(tmpdir(), "pod-"));
    onTestFinished(() => rmSync(root, { recursive: true }));
    mkdirSync(join(root, "etc/ssl/certs"), { recursive: true });
    writeFileSync(join(root, "etc/ssl/certs/ca-certificates.crt"), stock.cert.trim());
    for (const { mountPath, subPath } of init.volumeMounts) {
      if (subPath) writeFileSync(join(root, mountPath), world.secretValue("company", subPath));
      else mkdirSync(join(root, mountPath));
    }
    const [program, ...args] = init.command.map((each) => (each.startsWith("/") ? join(root, each) : each));
    await run(program, args);

    const env = { GIT_SSL_CAINFO: join(root, world.pods.list("coder", name)[0].env.GIT_SSL_CAINFO) };
    const [ours, theirs] = [
      await gitServer(company),
      await gitServer({ cert: stock.cert, key: stock.private }),
    ];
    expect([await ours({}), await ours(env), await theirs(env)]).toEqual([false, true, true]);
  },
);

test("a pool gets only the certificates, restarts when they change, and not when they go", async () => {
  const world = await withCA({ "ca.crt": "first", "tls.key": "private" });
  const pods = () => world.pods.list("coder", "provisioner-p");
  expect(secretsOf(podOf(world, "provisioner-p"))).toEqual([
    { secretName: "company", items: [{ key: "ca.crt", path: "ca.crt" }] },
  ]);
  const [first] = pods();
  await world.patch("Secret", "company", { stringData: { "ca.crt": "second" } });
  await world.run(MINUTE);
  const after = pods();
  expect([first.phase, after.length]).toEqual(["gone", 1]);
  await world.delete("Secret", "company");
  expect(pods()).toEqual(after);
});

test("a pool does not inherit a file that also holds a private key", async () => {
  const { ca, key } = await testCertificate();
  const world = await withCA({ "ca.crt": ca + key });
  expect([world.state("CoderProvisioner", "p"), secretsOf(podOf(world, "provisioner-p"))]).toEqual([
    "Ready: Running",
    [],
  ]);
});

test("a pool that mounts its own folder of CAs keeps its pods when its Coder gets one", async () => {
  const world = await licensedWorld();
  const volumes = [{ name: "roots", configMap: { name: "roots" } }];
  const volumeMounts = [{ name: "roots", mountPath: "/etc/ssl/certs/" }];
  await world.apply(
    configMap("roots", { "all.crt": "pem" }),
    managed(lasting),
    provisioner("p", { volumes, volumeMounts }),
  );
  await world.run(MINUTE);
  const before = podOf(world, "provisioner-p");
  await world.apply(plainSecret("company", { "ca.crt": "pem" }), managed({ ...lasting, certs }));
  await world.run(MINUTE);
  expect(world.get("CoderControlPlane", "main").status.companyCAs).toHaveLength(1);
  expect([world.state("CoderProvisioner", "p"), podOf(world, "provisioner-p")]).toEqual([
    "Ready: Running",
    before,
  ]);
});

test("a tenant's pool mounts no Secret that has the name of the CA in its own namespace", async () => {
  const world = await licensedWorld();
  const tenants = [{ namespaces: ["team"], organizations: ["default"], anyTags: true }];
  const pool = provisioner(
    "p",
    { controlPlaneRef: { name: "main", namespace: "coder" } },
    { namespace: "team" },
  );
  await world.apply(
    plainSecret("company", { "ca.crt": "pem" }),
    managed({ ...lasting, certs, tenants }),
    pool,
  );
  await world.run(MINUTE);
  expect(world.state("CoderProvisioner", "p", "team")).toBe("Ready: Running");
  expect(secretsOf(world.get("Deployment", "provisioner-p", "team").spec.template.spec)).toEqual([]);
});

sampleTest("company-ca-for-a-pool", "the CA can be shared, and is inherited", async (sample) => {
  const world = await licensedWorld();
  await world.apply(...sample(), provisioner("plain"));
  await world.run(MINUTE);
  expect(world.state("CoderProvisioner", "pool")).toBe("Ready: Running");
  expect(secretsOf(podOf(world, "provisioner-plain"))).toMatchObject([{ secretName: "company-ca" }]);
});
