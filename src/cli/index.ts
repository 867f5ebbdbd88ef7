// Each command's code is loaded when it runs, so that the service holds nothing else in memory.
import { createRequire } from "node:module";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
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

function trueOrFalse(text: string): boolean {
  if (text !== "true" && text !== "false") throw new InvalidArgumentError("It must be true or false.");
  return text === "true";
}

function clusterDomain(text: string): string {
  const domain = SETTINGS.CLUSTER_DOMAIN.read(text);
  if (domain === undefined) throw new InvalidArgumentError(`It must be ${SETTINGS.CLUSTER_DOMAIN.expects}.`);
  return domain;
}

function clusterDomainOption(): Option {
  return new Option("--cluster-domain <name>", "the service's CLUSTER_DOMAIN")
    .argParser(clusterDomain)
    .default(SETTINGS.CLUSTER_DOMAIN.default);
}

function seconds(text: string): number {
  if (!/^\d{1,4}$/.test(text)) throw new InvalidArgumentError("It must be a whole number of seconds.");
  return Number(text);
}

/** An option that the Job sets through a variable, which a Kustomize patch can change by its name. */
function jobOption(flags: string, meaning: string, byDefault?: unknown): Option {
  const option = new Option(flags, meaning).default(byDefault);
  return option.env(option.name().toUpperCase().replaceAll("-", "_"));
}

function addSetup(program: Command, hooks: readonly Hook[]): void {
  const mounted = "/var/run/secrets/kubernetes.io/serviceaccount";
  program
    .command("setup")
    .description("run by the install's Job: create missing Secrets, then install the controllers")
    .addOption(jobOption("--secret-name <name>", "the Secret with the hook token and mark key", "coder-sync"))
    .addOption(jobOption("--tls-secret-name <name>", "the Secret with the certificate", "coder-sync-tls"))
    .addOption(
      jobOption("--create-secrets <bool>", "create those that are missing", true).argParser(trueOrFalse),
    )
    .addOption(
      jobOption("--cert-manager <bool>", "leave the certificate to it", false).argParser(trueOrFalse),
    )
    .addOption(
      jobOption("--discovery-seconds <n>", "Metacontroller's --discovery-interval", 10).argParser(seconds),
    )
    .addOption(
      jobOption("--service-url <origin>", "where Metacontroller calls, if not at the Service's name"),
    )
    .addOption(jobOption("--service-account-dir <folder>", "holds token, ca.crt and namespace", mounted))
    .action(async (options, command) => {
      const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = process.env;
      if (!host) return command.error("error: setup runs in a pod, where KUBERNETES_SERVICE_HOST is set");
      const { ApiServer } = await import("./setup/api-server.ts");
      const { setup } = await import("./setup/index.ts");
      const api = new ApiServer(host, port, options.serviceAccountDir);
      await setup(api, hooks, options);
      await api.close();
    });
}

function addConnect(program: Command, hooks: readonly Hook[]): void {
  program
    .command("connect")
    .description(
      "read a Coder API token from standard input, and print its Secret and a control plane as YAML",
    )
    .argument("<url>", "the Coder's URL")
    .option("--name <name>", "the control plane's name; the Secret is <name>-token", "main")
    .option("-n, --namespace <name>", "their namespace (default: left to kubectl)")
    .option("--create-namespace", "print that namespace too")
    .action(async (url, options, command) => {
      if (options.createNamespace && options.namespace === undefined)
        command.error("error: --create-namespace needs --namespace");
      if (process.stdin.isTTY)
        command.error('error: pipe the token in, as in: echo "$CODER_TOKEN" | coder-sync connect URL');
      const { connect } = await import("./connect.ts");
      report(await connect(hooks, url, process.stdin, options));
    });
}

function report({
  exitCode,
  output,
  messages,
}: {
  exitCode: number;
  output: string;
  messages: string[];
}): void {
  for (const message of messages) console.error(message);
  // Unlike a write to the stream, this survives a reader that leaves early, as `head` does.
  if (output) console.log("%s", output.slice(0, -1));
  process.exitCode = exitCode;
}

/** `argv` is shaped like `process.argv`. Sets `process.exitCode`. */
export async function runCli(
  hooks: readonly Hook[],
  argv: readonly string[],
  externals: readonly ExternalResource[],
): Promise<void> {
  const program = new Command("coder-sync").description(description).version(version);
  program.showHelpAfterError("Run with --help for usage.").exitOverride();

  addConnect(program, hooks);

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
    .option("--platform-user-ids", "as if it ran with PLATFORM_USER_IDS=true", false)
    .addOption(clusterDomainOption())
    .action(async (files, { platformUserIds, ...options }) => {
      const { render } = await import("./render.ts");
      report(await render(hooks, files, { ...options, platformUserIDs: platformUserIds }));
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
    .addOption(clusterDomainOption())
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

  addSetup(program, hooks);

  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    // 1 is kept for input that a command refuses.
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
}
