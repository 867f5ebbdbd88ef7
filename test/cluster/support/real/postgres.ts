// A real PostgreSQL with one empty database, on loopback and on a socket.
import { join } from "node:path";
import { testCertificate } from "../../../fake-coder/index.ts";
import { Daemon, freePort } from "../sandbox.ts";
import type { Machine } from "./machine.ts";
import { TOOLS } from "./programs.ts";
import { unprivileged, unprivilegedFolder } from "./user.ts";

/** The user, password and database that the field samples name. */
const [USER, PASSWORD, DATABASE] = ["app", "placeholder", "coder"];

export interface Postgres {
  url: string;
  port: number;
  socketFolder: string;
  /** Resolves to the rows, one to a line. */
  query(sql: string): Promise<string>;
}

export async function startPostgres(machine: Machine): Promise<Postgres> {
  const { sandbox } = machine;
  const name = machine.newName("postgres");
  const folder = unprivilegedFolder(sandbox.path(name));
  const data = join(folder, "data");
  const [port, { key, cert }] = await Promise.all([freePort(), testCertificate()]);
  const tool = (program: string, ...args: string[]) => unprivileged([join(TOOLS, "bin", program), ...args]);
  const psql = async (database: string, sql: string) => {
    const url = `postgres://${USER}:${PASSWORD}@127.0.0.1:${port}/${database}`;
    return (await sandbox.run(tool("psql", "--no-psqlrc", "-At", "-c", sql, url))).trim();
  };

  const password = `--pwfile=${sandbox.write(`${name}.password`, PASSWORD)}`;
  await sandbox.run(tool("initdb", "--no-sync", "--auth=md5", "--encoding=UTF8", "-U", USER, password, data));
  // Coder's driver demands TLS unless the URL says otherwise, and the samples' URLs do not.
  for (const [file, input] of Object.entries({ "server.key": key, "server.crt": cert }))
    await sandbox.run(unprivileged(["sh", "-c", 'umask 077 && cat > "$0"', join(data, file)]), { input });

  const command = tool("postgres", "-D", data, "-h", "127.0.0.1", "-p", `${port}`, "-k", folder, "-l", "-F");
  const daemon = new Daemon(sandbox, name, command, () => psql("postgres", "SELECT 1"));
  await daemon.start();
  // SIGKILL would leave its shared memory behind.
  sandbox.onClose(() => daemon.kill("SIGQUIT"));
  await psql("postgres", `CREATE DATABASE ${DATABASE}`);
  return {
    url: `postgres://${USER}:${PASSWORD}@127.0.0.1:${port}/${DATABASE}`,
    port,
    socketFolder: folder,
    query: (sql) => psql(DATABASE, sql),
  };
}
