import { describe, expect, it } from "vitest";
import { credential, externalPlane, plainSecret } from "../../support/manifests.ts";
import {
  appliedStage,
  bodies,
  emptyStage,
  FIRST,
  keyRef,
  keySecret,
  NOTICE_MS,
  ORIGIN,
  OTHER_ORIGIN,
  PATCH,
  SECOND_VALUE,
} from "./stage.ts";

const withMetadata = (metadata) => ({ ...keySecret(), metadata: { ...keySecret().metadata, ...metadata } });

export function describeConsent(subject) {
  const sentForIt = ({ sent }) => sent.filter(({ path }) => /ai\/providers|organizations/.test(path));

  describe("the credential contract", () => {
    const managed = {
      labels: { "coder.com/credential": "true", "app.kubernetes.io/managed-by": "coder-k8s" },
    };
    it.each([
      ["is missing", plainSecret("another", {}), "CredentialSecretNotFound"],
      ["lacks the key", { ...keySecret(), stringData: { other: FIRST } }, "CredentialKeyMissing"],
      ["lacks the label", withMetadata({ labels: {} }), "CredentialNotOptedIn"],
      ["is not Opaque", { ...keySecret(), type: "example.com/other" }, "CredentialRefused"],
      ["is one of ours", withMetadata(managed), "CredentialRefused"],
      ["lists another port", keySecret(FIRST, `${ORIGIN}:8443`), "CredentialDestinationNotAllowed"],
      ["lists another scheme", keySecret(FIRST, "http://service.test"), "CredentialDestinationNotAllowed"],
      ["lists a subdomain", keySecret(FIRST, "https://a.service.test"), "CredentialDestinationNotAllowed"],
      ["lists a trailing dot", keySecret(FIRST, `${ORIGIN}.`), "CredentialDestinationNotAllowed"],
      ["is empty", keySecret(""), "CredentialMalformed"],
      ["is oversized", keySecret(FIRST.repeat(400)), "CredentialMalformed"],
      ["ends in a newline", keySecret(`${FIRST}\n`), "CredentialMalformed"],
    ])(
      "sends nothing for a Secret that %s, and lets the object go at once",
      async (_name, secret, reason) => {
        const s = await emptyStage(subject);
        const traffic = await s.world.during(async () => {
          await s.world.apply(secret, subject.manifest());
          expect(s.state()).toBe(`Stalled: ${reason}`);
          expect(JSON.stringify(s.object())).not.toContain(FIRST);
          await s.remove();
        });
        expect([sentForIt(traffic), s.object()]).toEqual([[], undefined]);
      },
    );

    it("accepts an upper-case host and an explicit default port", async () => {
      const s = await emptyStage(subject);
      await s.world.apply(keySecret(FIRST, "https://SERVICE.test:443"), subject.manifest());
      expect(s.state()).toBe("Ready: Applied");
    });

    it.each([
      `${ORIGIN}/%zz`,
      `${ORIGIN}/#%zz`,
      `${ORIGIN}/ `,
      "https://me:hunter2@service.test",
      "http://:8080",
    ])("refuses the URL %j without admission, before it looks at the Secret", async (url) => {
      const s = await emptyStage(subject);
      const traffic = await s.world.during(() =>
        s.world.apply(subject.manifest(subject.aimedAt(url, keyRef))),
      );
      expect([s.state(), sentForIt(traffic)]).toEqual(["Stalled: CredentialMalformed", []]);
      expect(s.message()).not.toContain("hunter2");
    });
  });

  describe("withdrawn consent", () => {
    const [, rival] = externalPlane({ name: "rival", token: "unused" });
    const claimant = { ...rival, spec: { external: { ...rival.spec.external, tokenSecretRef: keyRef } } };
    it.each([
      ["CredentialNotOptedIn", (s) => s.consent(false), (s) => s.consent(true)],
      ["CredentialSecretNotFound", (s) => s.world.delete("Secret", "key"), (s) => s.world.apply(keySecret())],
      [
        "CredentialDestinationNotAllowed",
        (s) => s.world.apply(keySecret(FIRST, OTHER_ORIGIN)),
        (s) => s.world.apply(keySecret()),
      ],
      [
        "CredentialRefused",
        (s) => s.world.apply(claimant),
        (s) => s.world.delete("CoderControlPlane", "rival"),
      ],
    ])("disables it at once for %s, and enables it again unaided", async (reason, withdraw, restore) => {
      const s = await appliedStage(subject);
      const { sentWrites } = await s.world.during(() => withdraw(s));
      expect([s.state(), bodies(sentWrites)]).toEqual([`Stalled: ${reason}`, [{ enabled: false }]]);
      expect(s.object().status.enabled).toBe(false);
      expect(await s.stirring()).toEqual([]);
      expect(bodies((await s.world.during(() => restore(s))).sentWrites)).toEqual([{ enabled: true }]);
      expect(s.state()).toBe("Ready: Applied");
    });

    it.each([
      ["loses its label", (s) => s.consent(false)],
      ["is deleted", (s) => s.world.delete("Secret", "key")],
      ["gets another value", (s) => s.world.apply(keySecret(SECOND_VALUE))],
    ])("keeps an echo of the held value out of status when the Secret %s", async (_name, change) => {
      const s = await appliedStage(subject);
      s.coder.inject(PATCH, { type: "fail", status: 500, message: `bad ${FIRST}` });
      await change(s);
      expect(s.message()).toContain("Coder answered 500");
      expect(JSON.stringify(s.object())).not.toContain(FIRST);
    });

    const nextSecret = credential("next", { value: SECOND_VALUE }, ORIGIN);
    const toNext = subject.aimedAt(ORIGIN, { ...keyRef, name: "next" });

    it("disables it when the old Secret withdraws while the new one's value is rejected", async () => {
      const s = await appliedStage(subject);
      const fault = s.coder.inject(({ body }) => body?.includes(SECOND_VALUE), {
        type: "fail",
        status: 400,
        message: `unlike ${FIRST}`,
      });
      await s.world.apply(nextSecret, subject.manifest(toNext));
      expect([s.message(), s.seen().enabled]).toEqual(["Coder answered 400. Correct the spec.", true]);
      await s.consent(false);
      await s.world.run(NOTICE_MS);
      expect([s.state(), s.seen().enabled, await s.stirring()]).toEqual([
        "Stalled: CoderRejected",
        false,
        [],
      ]);
      fault.remove();
      await s.edit({ displayName: "Edited" });
      expect([s.state(), s.seen().enabled, s.seen().value]).toEqual(["Ready: Applied", true, SECOND_VALUE]);
    });

    it("does not disable it when the value can be replaced at once", async () => {
      const s = await appliedStage(subject);
      await s.world.apply(nextSecret);
      const { sentWrites } = await s.world.during(async () => {
        s.world.store.apply(subject.manifest(toNext));
        await s.world.delete("Secret", "key");
      });
      expect(bodies(sentWrites).map(({ enabled }) => enabled)).toEqual([undefined]);
      expect([s.state(), s.seen().value]).toEqual(["Ready: Applied", SECOND_VALUE]);
    });

    it("says that an emptied value revokes nothing", async () => {
      const s = await appliedStage(subject);
      await s.world.apply(keySecret(""));
      expect([s.message(), s.seen().enabled]).toEqual([expect.stringContaining("stays enabled"), true]);
    });

    it("does not undo an admin's earlier disable when consent returns", async () => {
      const s = await appliedStage(subject);
      s.admin({ enabled: false });
      await s.consent(false);
      await s.consent(true);
      expect([s.state(), s.seen().enabled]).toEqual(["Stalled: DisabledExternally", false]);
    });

    it("says that the value is still in use while the disable fails", async () => {
      const s = await appliedStage(subject);
      const fault = s.coder.inject(PATCH, { type: "fail" });
      await s.consent(false);
      expect(s.state()).toBe("Reconciling: CredentialNotOptedIn");
      expect(s.message()).toMatch(/^Coder can still send the /);
      fault.remove();
      await s.world.run(NOTICE_MS);
      expect([s.state(), s.seen().enabled]).toEqual(["Stalled: CredentialNotOptedIn", false]);
    });

    it.each([
      [
        "the spec moves to an origin that is not listed",
        (s) => s.edit(subject.aimedAt(OTHER_ORIGIN, keyRef)),
      ],
      [
        "the spec names a Secret that is not there yet",
        (s) => s.edit(subject.aimedAt(ORIGIN, { ...keyRef, name: "next" })),
      ],
      ["a new value is badly stored", (s) => s.world.apply(keySecret(`${FIRST}\n`))],
    ])("leaves it running when %s, until the old consent goes too", async (_name, change) => {
      const s = await appliedStage(subject);
      expect(sentForIt(await s.world.during(() => change(s)))).toEqual([]);
      expect(s.state()).toMatch(/^Stalled: Credential/);
      await s.consent(false);
      expect(s.seen()).toMatchObject({ enabled: false, url: ORIGIN, value: FIRST });
    });
  });
}
