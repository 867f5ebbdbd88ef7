// Writes the chart, install.yaml and crds.yaml of a release, all of which name the published image.
import { program } from "commander";
import { releaseFiles } from "../src/manifests/files.ts";
import { checkout, writeFiles } from "./files.ts";

program
  .argument("<tag>", "the git tag, such as v1.2.3")
  .argument("<repository>", "the image's name, without a tag")
  .argument("<folder>", "where to write")
  .action((tag: string, repository: string, folder: string) => {
    const expected = `v${checkout.version}`;
    if (tag !== expected)
      program.error(`The tag is ${tag}, but the version in package.json asks for ${expected}.`);
    writeFiles(folder, releaseFiles({ ...checkout, repository }));
  })
  .parse();
