// Usage: node speedscope.js RELEASE_FOLDER FILE
// Reads FILE with speedscope's importer, and prints each profile's name, total and frames as JSON.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [release, file] = process.argv.slice(2);

// The package holds only a web page's bundles. Each ends with the modules to start: start none.
function load(prefix) {
  const name = fs.readdirSync(release).find((it) => it.startsWith(prefix) && it.endsWith(".js"));
  const code = fs.readFileSync(path.join(release, name), "utf8");
  vm.runInThisContext(code.replace(/\[[^[]*\], null\)\n.*$/, "[], null)"));
  return globalThis.parcelRequire;
}

async function main() {
  globalThis.window = globalThis.self = globalThis;
  console.log = () => {};
  load("speedscope.");
  const bundle = load("import.");
  const id = Object.keys(bundle.modules).find((it) =>
    bundle.modules[it][0].toString().includes("exports.importProfileGroupFromText"));
  const group = await bundle(id).importProfileGroupFromText("export", fs.readFileSync(file, "utf8"));
  const profiles = group.profiles.map((profile) => {
    const frames = [];
    profile.forEachFrame((frame) => frames.push(frame.name));
    return { name: profile.getName(), total: profile.getTotalNonIdleWeight(), frames };
  });
  process.stdout.write(JSON.stringify(profiles));
}

main();
