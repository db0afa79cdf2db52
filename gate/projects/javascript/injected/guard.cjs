// Refuses subprocesses and, where there is no sandbox, writes and sockets.
//
// It stops accidents, such as a varied argument that names a file to delete. Compiled code can get around it.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");

const ALTERS_FILES = /^(?:appendFile|[fl]?ch(?:mod|own)|copyFile|cp|createWriteStream|link|[fl]?utimes|mkdir|mkdtemp\w*?|rename|rm|rmdir|symlink|f?truncate|unlink|writeFile)(?:Sync)?$/;
const { O_APPEND, O_CREAT, O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;

let isCompiling = false;

function refuse(holder, name, applies = () => true) {
  const original = holder[name];
  if (typeof original !== "function") return;
  const check = (values) => {
    if (isCompiling || !applies(...values)) return;
    throw Object.assign(new Error(`verify-gate allows no ${name} here`), { code: "EACCES" });
  };
  holder[name] = new Proxy(original, {
    apply: (_, self, values) => check(values) ?? Reflect.apply(original, self, values),
    construct: (_, values, target) => check(values) ?? Reflect.construct(original, values, target),
  });
}

function opensToWrite(_, flags) {
  if (typeof flags === "number") return Boolean(flags & (O_APPEND | O_CREAT | O_RDWR | O_TRUNC | O_WRONLY));
  return typeof flags === "string" && /[wa+]/.test(flags);
}

exports.refuseWritesAndSockets = function () {
  for (const holder of [fs, fs.promises]) {
    Object.keys(holder).filter((name) => ALTERS_FILES.test(name)).forEach((name) => refuse(holder, name));
    ["open", "openSync"].forEach((name) => refuse(holder, name, opensToWrite));
    ["readFile", "readFileSync"].forEach((name) => refuse(holder, name, (_, options) => opensToWrite(_, options?.flag)));
  }
  const [net, dgram, dns] = ["net", "dgram", "dns"].map((name) => require(`node:${name}`));
  const refused = [
    [net.Socket.prototype, "connect"],
    [net.Server.prototype, "listen"],
    [dgram.Socket.prototype, "bind", "connect", "send"],
    [require("node:worker_threads"), "Worker"],
    [globalThis, "fetch"],
  ];
  for (const holder of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype]) {
    refused.push([holder, ...Object.getOwnPropertyNames(holder).filter((name) => /^(?:lookup|resolve|reverse)/.test(name))]);
  }
  if (Module.isBuiltin("node:sqlite")) refused.push([require("node:sqlite"), "DatabaseSync"]);
  for (const [holder, ...names] of refused) names.forEach((name) => refuse(holder, name));
  Module.syncBuiltinESMExports();
};

exports.refusePrograms = function (project) {
  const children = require("node:child_process");
  refuse(children.ChildProcess.prototype, "spawn");
  ["spawnSync", "execSync", "execFileSync"].forEach((name) => refuse(children, name));
  ["kill", "execve"].forEach((name) => refuse(process, name));
  Module.syncBuiltinESMExports();

  // The compiler may be a program of its own.
  const compile = project.compile.bind(project);
  project.compile = (...values) => {
    isCompiling = true;
    try {
      return compile(...values);
    } finally {
      isCompiling = false;
    }
  };
};
