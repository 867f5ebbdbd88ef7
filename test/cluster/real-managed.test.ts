import { expect, test } from "vitest";
import { testCertificate } from "../fake-coder/index.ts";
import { coderObject, plainSecret, provisioner } from "../support/manifests.ts";
import { coderAPI, signIn } from "./support/real/coder.ts";
import {
  asOperator,
  createAll,
  createNamespaceWithDatabase,
  operatorToken,
  ownerLogin,
  podURL,
  readyCondition,
} from "./support/real/objects.ts";
import { describeRealCluster, kubelet, machine } from "./support/real/suite.ts";
import { cluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const database = { connectionSecretRef: { name: "db", key: "uri" } };

/** A control plane on an empty database, after the objects that it needs. */
async function start(namespace: string, spec = {}, ...inputs) {
  const postgres = await createNamespaceWithDatabase(namespace);
  const secret = plainSecret("db", { uri: "postgres://app:placeholder@db/coder" });
  const manifests = [secret, ...inputs, coderObject("CoderControlPlane", "main", { database, ...spec })];
  return { postgres, plane: (await createAll(namespace, manifests)).at(-1)! };
}

describeRealCluster("A managed control plane", () => {
  test("starts Coder, gets an owner and a token, comes to rest, and revokes the token when it goes", async () => {
    const { plane, postgres } = await start("plain", { expose: { ingress: { host: "coder.example.com" } } });
    await cluster.until(plane, "Ready");
    const api = await asOperator(plane);
    expect(await api("GET", "/users/me")).toMatchObject({
      username: "coder-sync",
      roles: [{ name: "owner" }],
    });
    // One named token, and no session left from the sign-in that made it.
    const tokens = () => postgres.query("SELECT login_type, lifetime_seconds / 3600 FROM api_keys");
    expect(await tokens()).toBe("token|168");
    expect(await cluster.api.get("Ingress", "plain", "main")).toBeDefined();
    expect(await cluster.writesOfAnotherSync(plane)).toEqual([]);
    expect(kubelet.containers("plain")).toHaveLength(1);

    const [pool] = await createAll("plain", [provisioner()]);
    await cluster.until(pool!, "Stalled", "NotEntitled");
    await cluster.api.delete(pool!);
    await cluster.api.delete(plane);
    await cluster.untilGone(plane, 150_000);
    expect([await tokens(), cluster.forbidden()]).toEqual(["", []]);
  });

  test("keeps its token across a restart, and replaces one that a person revokes", async () => {
    const { plane } = await start("revoked");
    await cluster.until(plane, "Ready");
    const first = await operatorToken(plane);
    await cluster.until(await cluster.api.patch(plane, { spec: { image: "coder.test/coder:2" } }), "Ready");
    expect([kubelet.containers("revoked").length, await operatorToken(plane)]).toEqual([2, first]);

    const person = coderAPI(podURL(plane), await signIn(podURL(plane), await ownerLogin(plane)));
    await person("DELETE", `/users/me/keys/${first.split("-")[0]}`);
    await waitFor("a token that works", async () => (await asOperator(plane))("GET", "/users/me"));
    expect(await person("GET", "/users/me/keys/tokens")).toHaveLength(1);
  });

  test("takes a shorter token under a lower cap", async () => {
    const { plane } = await start("capped", {
      extraEnv: [{ name: "CODER_MAX_ADMIN_TOKEN_LIFETIME", value: "48h" }],
    });
    await cluster.until(plane, "Ready");
    expect(await (await asOperator(plane))("GET", "/users/me/keys/tokens")).toMatchObject([
      { lifetime_seconds: 86_400 },
    ]);
  });

  test("names a token cap that is too low, and recovers when it is raised", async () => {
    const cap = (value) => ({ extraEnv: [{ name: "CODER_MAX_ADMIN_TOKEN_LIFETIME", value }] });
    const { plane } = await start("too-low", cap("30m"));
    const { message } = readyCondition(await cluster.until(plane, "Stalled", "TokenLifetimeCapped"));
    expect(message).toContain("CODER_MAX_ADMIN_TOKEN_LIFETIME to 1h");
    await cluster.until(await cluster.api.patch(plane, { spec: cap("1h") }), "Ready");
    expect(await (await asOperator(plane))("GET", "/users/me/keys/tokens")).toMatchObject([
      { lifetime_seconds: 3600 },
    ]);
  });

  test.each([
    ["its Service's name", "tls-service", "main.tls-service.svc.cluster.local"],
    ["a public name", "tls-public", "coder.example.com"],
    ["a wildcard", "tls-wildcard", "*.example.com"],
  ])(
    "with a certificate for %s, works over verified HTTPS and follows a renewal",
    async (_, namespace, host) => {
      const certificate = async () => {
        const { cert, key } = await testCertificate([host]);
        return { "tls.crt": cert, "tls.key": key };
      };
      const secret = plainSecret("tls", await certificate(), namespace);
      // No plain request can reach Coder, so only HTTPS can make this control plane ready.
      machine.network.block(`http://main.${namespace}.svc.cluster.local`);
      const { plane } = await start(namespace, { tls: { secretNames: ["tls"] } }, secret);
      expect((await cluster.until(plane, "Ready")).status.url).toMatch(/^https:/);
      expect(await (await asOperator(plane))("GET", "/users/me")).toMatchObject({ username: "coder-sync" });

      const token = await operatorToken(plane);
      await cluster.api.patch(secret, { stringData: await certificate() });
      await waitFor("the first pod to be replaced", () => kubelet.containers(namespace)[0]!.endedAt);
      // A new generation is ready only after a new call to Coder.
      await cluster.until(
        await cluster.api.patch(plane, { spec: { service: { annotations: { edited: "yes" } } } }),
        "Ready",
      );
      expect(await operatorToken(plane)).toBe(token);
    },
  );

  // Coder checks its own health through its access URL, once it has run for long enough.
  test("tried to call nothing outside the cluster but its own access URL", () => {
    const isOwn = (target) => target.includes(".svc") || target === "coder.example.com:443";
    expect(machine.network.refused.filter((target) => !isOwn(target))).toEqual([]);
  });
});
