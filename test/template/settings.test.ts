import { describe, expect, test } from "vitest";
import { sourceOf, stage, template } from "./support.ts";

const UNLICENSED = { template_rbac: false, advanced_template_scheduling: false, access_control: false };

describe("settings", () => {
  test("reach Coder, and then are not sent again", async () => {
    const scheduling = {
      defaultTTL: "8h",
      activityBump: "0s",
      allowUserAutostop: false,
      autostartDays: ["friday", "monday"],
      autostopRequirement: { days: ["sunday"], weeks: 2 },
      failureTTL: "1h",
      timeTilDormant: "30d",
    };
    const s = await stage(
      template({ displayName: "Dev", icon: "/icon/k8s.png", requireActiveVersion: true, scheduling }),
    );
    expect(s.coder.templates[0].settings).toMatchObject({
      display_name: "Dev",
      icon: "/icon/k8s.png",
      require_active_version: true,
      default_ttl_ms: 28_800_000,
      activity_bump_ms: 0,
      allow_user_autostart: true,
      allow_user_autostop: false,
      autostart_requirement: { days_of_week: ["monday", "friday"] },
      autostop_requirement: { days_of_week: ["sunday"], weeks: 2 },
      failure_ttl_ms: 3_600_000,
      time_til_dormant_ms: 2_592_000_000,
    });
    expect([(await s.world.during(s.notice)).sentWrites, s.state()]).toEqual([[], "Ready: Applied"]);
  });

  test("that the spec gives are put back, and the others stay as a person set them", async () => {
    const s = await stage(template({ displayName: "Dev" }));
    const [ours] = s.coder.templates;
    const theirs = {
      description: "Theirs",
      default_ttl_ms: 60_000,
      time_til_dormant_autodelete_ms: 60_000,
      require_active_version: true,
    };
    s.coder.person.call("PATCH", `/templates/${ours.id}`, {
      ...theirs,
      name: "renamed",
      display_name: "Theirs",
    });
    await s.notice();
    expect(ours).toMatchObject({ name: "dev", settings: { ...theirs, display_name: "Dev" } });
  });

  test("that Coder ignores for lack of a licence are named, and hold nothing else up", async () => {
    const s = await stage();
    s.coder.person.setFeatures(UNLICENSED);
    await s.world.apply(
      template({
        requireActiveVersion: true,
        scheduling: { defaultTTL: "1m", failureTTL: "1h", allowUserAutostart: true },
      }),
    );
    await s.edit({ source: sourceOf("# edited") });
    expect(s.state()).toBe("Stalled: SettingsIgnored");
    expect(s.message()).toContain("ignores spec.requireActiveVersion, spec.scheduling.failureTTL for lack");
    expect([s.coder.templates[0].settings.default_ttl_ms, String(s.active().files["main.tf"])]).toEqual([
      60_000,
      "# edited",
    ]);
    expect((await s.world.during(s.notice)).sentWrites).toEqual([]);

    s.coder.person.setFeatures({ advanced_template_scheduling: true, access_control: true });
    await s.notice();
    expect(s.state()).toBe("Ready: Applied");
  });
});

describe("access", () => {
  test("is exactly the spec's groups, and the template is never open to everyone", async () => {
    const s = await stage();
    const [users, admins] = ["platform_team", "admins"].map((name) => s.coder.person.createGroup(name).id);
    const opened = [];
    s.coder.onChange = ({ kind, thing }) =>
      kind === "template" && opened.push(thing.organization_id in thing.groups);
    await s.world.apply(
      template({ access: { groups: ["platform_team", "admins"], adminGroups: ["admins"] } }),
    );
    const [ours] = s.coder.templates;
    expect([ours.groups, new Set(opened)]).toEqual([{ [users]: "use", [admins]: "admin" }, new Set([false])]);

    s.coder.person.call("PATCH", `/templates/${ours.id}/acl`, { user_perms: { someone: "admin" } });
    await s.edit({ access: { groups: ["Everyone"], adminGroups: null } });
    expect([ours.groups, ours.users, s.state()]).toEqual([
      { [ours.organization_id]: "use" },
      {},
      "Ready: Applied",
    ]);
  });

  test("is still taken away while a group is missing", async () => {
    const s = await stage(template());
    await s.edit({ access: { groups: ["nobody"] } });
    expect([s.state(), s.coder.templates[0].groups]).toEqual(["Stalled: GroupNotFound", {}]);
  });

  test("without a licence makes no template, since a closed one could never be opened", async () => {
    const s = await stage();
    s.coder.person.setFeatures(UNLICENSED);
    await s.world.apply(template({ access: { groups: ["team"] } }));
    expect([s.state(), s.coder.templates]).toEqual(["Stalled: NotEntitled", []]);
    await s.edit({ access: null });
    expect([s.state(), Object.values(s.coder.templates[0].groups)]).toEqual(["Ready: Applied", ["use"]]);
  });
});
