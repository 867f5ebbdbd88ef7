// Each command's code is loaded when it runs, so that the service holds nothing else in memory.
import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import type { ExternalResource } from "../controller/external.ts";
import type { Hook } from "../controller/hook.ts";
import { type Setting, SETTINGS } from "../server/settings.ts";

// By the package's own name, since this file is one folder deeper once it is built.
const { version, description } = createRequire(import.meta.url)("coder-sync/package.json");

function settingsHelp(): string {
  const entries = Object.entries<Setting>(SETTINGS).map(
    ([name, setting]) =>
      `  ${name}${setting.default ? ` (default: ${setting.default})` : ""}\n      ${setting.description}`,
  );
  return `\nEnvironment:\n${entries.join("\n")}`;
}

/** `argv` is shaped like `process.argv`. Sets `process.exitCode`. */
export async function runCli(
  hooks: readonly Hook[],
  argv: readonly string[],
  externals: readonly ExternalResource[],
): Promise<void> {
  const program = new Command("coder-sync").description(description).version(version);
  program.showHelpAfterError("Run with --help for usage.").exitOverride();

  program
    .command("serve")
    .description("answer Metacontroller's hook calls")
    .addHelpText("after", settingsHelp)
    .action(async () => {
      const { serve } = await import("./serve.ts");
      process.exitCode = await serve(hooks);
    });

  program
    .command("render")
    .description("check manifests offline, and print the children that they would get")
    .argument("<file...>", "YAML or JSON files; - is standard input")
    .option("-n, --namespace <name>", "the namespace of objects that name none", "default")
    .option("--allow-extra-rules", "as if the service ran with ALLOW_EXTRA_RULES=true", false)
    .action(async (files, options) => {
      const { render } = await import("./render.ts");
      const { exitCode, output, messages } = await render(hooks, files, options);
      for (const message of messages) console.error(message);
      // Unlike a write to the stream, this survives a reader that leaves early, as `head` does.
      if (output) console.log("%s", output.slice(0, -1));
      process.exitCode = exitCode;
    });

  program
    .command("migrate")
    .description(
      "take over from the Go operator coder-k8s; shows a plan, and changes nothing without --apply",
    )
    .option("--apply", "carry out the plan")
    .option("--uninstall", "plan instead to remove our finalizers, once the controllers are deleted")
    .option("--keep-workloads", "with --uninstall: let pods and Secrets outlive their objects")
    .option("--kubeconfig <file>", "as for kubectl")
    .option("--context <name>", "as for kubectl")
    .option("-n, --namespace <name>", "only the objects of this namespace (default: all)")
    .option("--operator-namespace <name>", "where the Go operator ran", "coder-system")
    .action(async (options, command) => {
      if (options.keepWorkloads && !options.uninstall)
        command.error("error: --keep-workloads needs --uninstall");
      // An unset shell variable must not come to mean the current cluster, or every namespace.
      if (Object.values(options).includes("")) command.error("error: an option's value is empty");
      const { migrate } = await import("./migrate/index.ts");
      const { Kubectl } = await import("./migrate/kubectl.ts");
      const io = { api: new Kubectl(options), now: Date.now, print: console.log, complain: console.error };
      process.exitCode = await migrate({ hooks, externals, ...io }, options);
    });

  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    // 1 is kept for input that a command refuses.
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}
