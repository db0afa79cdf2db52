// Loads a project's modules from their source, with no build: ES modules and CommonJS, JavaScript and TypeScript.
//
//   const project = require("./loader.cjs").open(folder, trackedFiles);
//   const exported = await project.load("./src/cart.ts");   // or the package's own name, or a dependency's
//
// Node loads this file a second time, in the thread of its module hooks.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");

const ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".mjs", ".cjs", ".jsx", ".json"];
const NEEDS_COMPILER = /\.(?:[cm]?ts|[jt]sx)$/;
const MODULE_SYNTAX = /^(?:import\s*[\w{*"']|export\s+[\w{*])/m;
const BUILD_FOLDER = /^(?:\.\/)?(?:dist|build|out|lib|esm|cjs|distribution)\/(?:(?:esm?|cjs|commonjs|node|src)\/)?/;

function isFile(file) {
  try {
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Comments and trailing commas are allowed, as in tsconfig.json. */
function readJson(file) {
  try {
    const text = fs.readFileSync(file, "utf8").replace(/("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[^]*?\*\//g, "$1");
    return JSON.parse(text.replace(/,(\s*[}\]])/g, "$1"));
  } catch {
    return {};
  }
}

/** The file that a path means to a bundler: it may lack its ending, or have that of the compiled file. */
function sourceAt(place) {
  const bare = place.replace(/\.[cm]?jsx?$/, "");
  const endings = [...ENDINGS, ...ENDINGS.map((ending) => `/index${ending}`)];
  return [place, ...endings.map((ending) => bare + ending)].find(isFile);
}

function targetsOf(entry) {
  if (typeof entry === "string") return /\.d\.[cm]?ts$/.test(entry) ? [] : [entry];
  return Object.values(entry ?? {}).flatMap(targetsOf);
}

class Project {
  constructor(folder, tracked, sources = {}) {
    this.folder = folder;
    this.sources = sources;
    this.compiled = new Map();
    this.generation = 0;
    this.tracked = tracked && new Set(tracked);
    this.manifest = readJson(path.join(folder, "package.json"));
    this.options = readJson(path.join(folder, "tsconfig.json")).compilerOptions ?? {};
    this.require = Module.createRequire(path.join(folder, "package.json"));
  }

  owns(file) {
    return file.startsWith(this.folder + path.sep) && !file.slice(this.folder.length).includes("/node_modules/");
  }

  /** The source file that a specifier names, or nothing if it is left to Node. */
  find(specifier, from = this.folder) {
    if (/^\.{0,2}\/|^\.{1,2}$/.test(specifier)) {
      const place = path.resolve(from, specifier);
      if (place === this.folder) return this.entry("");
      return (from === this.folder && this.sourceOf(path.relative(from, place))) || sourceAt(place);
    }
    const name = this.manifest.name;
    if (name && `${specifier}/`.startsWith(`${name}/`)) return this.entry(specifier.slice(name.length));
    return this.aliased(specifier);
  }

  entry(subpath) {
    const { exports: exported, source, module, main } = this.manifest;
    const hasSubpaths = Object.keys(exported ?? {}).some((key) => key.startsWith("./") || key === ".");
    const declared = targetsOf(hasSubpaths ? exported[`.${subpath}`] : subpath ? undefined : exported);
    const usual = subpath ? [`.${subpath}`, `src${subpath}`] : [main, module, "src/index", "index"];
    const targets = [subpath ? undefined : source, ...declared, ...usual].filter((target) => typeof target === "string");
    return targets.map((target) => this.sourceOf(target)).find(Boolean);
  }

  /** A build that is there may be the user's, of other code than this tree's. So its source comes first. */
  sourceOf(target) {
    const inner = target.replace(BUILD_FOLDER, "").replace(/(?:\.(?:min|umd|esm?|cjs))*\.[cm]?js$/, "");
    const isBuilt = BUILD_FOLDER.test(target);
    const sources = isBuilt ? [this.options.rootDir ?? "src", "src", "source"].map((root) => `${root}/${inner}`) : [];
    const isOnlyBuilt = /^(?:\.\/)?(?:dist|build|out|distribution)\//.test(target);
    const places = [...sources, isOnlyBuilt ? inner : target];
    const isTracked = (file) => this.tracked?.has(path.relative(this.folder, file)) ?? true;
    return places.map((place) => sourceAt(path.resolve(this.folder, place))).find((file) => file && isTracked(file));
  }

  aliased(specifier) {
    const base = path.resolve(this.folder, this.options.baseUrl ?? ".");
    for (const [pattern, targets] of Object.entries(this.options.paths ?? {})) {
      const [start] = pattern.split("*");
      if (pattern.includes("*") ? specifier.startsWith(start) : specifier === pattern) {
        const places = targets.map((target) => path.resolve(base, target.replace("*", specifier.slice(start.length))));
        return places.map(sourceAt).find(Boolean);
      }
    }
    return undefined;
  }

  read(file) {
    return this.sources[file] ?? fs.readFileSync(file, "utf8");
  }

  compiledFile(file, format) {
    const key = `${format} ${file}`;
    if (!this.compiled.has(key)) this.compiled.set(key, this.compile(this.read(file), file, format));
    return this.compiled.get(key);
  }

  /** The project's own modules are then loaded anew. An ES module stays for good, so it gets another address. */
  forget() {
    this.generation += 1;
    for (const file of Object.keys(Module._cache)) if (this.owns(file)) delete Module._cache[file];
  }

  /** `format` is "esm" or "cjs". Node's own stripping of types cannot change the format. */
  compile(source, file, format) {
    const esbuild = this.esbuild();
    if (esbuild) {
      const loader = /\.[cm]?ts$/.test(file) ? "ts" : /\.tsx$/.test(file) ? "tsx" : "jsx";
      const target = `node${process.versions.node}`;
      const { experimentalDecorators, useDefineForClassFields } = this.options;
      const tsconfigRaw = { compilerOptions: { experimentalDecorators, useDefineForClassFields } };
      return esbuild.transformSync(source, { loader, format, target, tsconfigRaw, sourcefile: file }).code;
    }
    const typescript = this.tool("typescript");
    if (typescript?.transpileModule) {
      const module = format === "cjs" ? "commonjs" : "esnext";
      const { experimentalDecorators } = this.options;
      const compilerOptions = { module, target: "es2022", esModuleInterop: true, jsx: "react-jsx", experimentalDecorators };
      const fileName = file.replace(/\.[cm]([jt]s)$/, ".$1");
      return typescript.transpileModule(source, { compilerOptions, fileName }).outputText;
    }
    const rolldown = this.tool("rolldown/experimental", "vite", "vitest/vite", "tsdown");
    if (rolldown?.transformSync && format === "esm") return rolldown.transformSync(file, source).code;
    if (Module.stripTypeScriptTypes) return Module.stripTypeScriptTypes(source, { mode: "transform" });
    throw Object.assign(new Error(`Neither the project nor this Node can compile ${file}`), { code: "ERR_NO_COMPILER" });
  }

  esbuild() {
    return this.tool("esbuild", "tsx", "vite", "vitest/vite", "tsup", "unbuild");
  }

  /** A package of the project's, or of one of its `owners`, since pnpm hides the packages of packages. */
  tool(name, ...owners) {
    this.tools ??= new Map();
    for (const owner of this.tools.has(name) ? [] : ["", ...owners]) {
      try {
        const through = (from, step) => Module.createRequire(from.resolve(`${step}/package.json`));
        this.tools.set(name, owner.split("/").filter(Boolean).reduce(through, this.require)(name));
        break;
      } catch {
        this.tools.set(name, undefined);
      }
    }
    return this.tools.get(name);
  }

  /** What `import * as` gives. For CommonJS, `default` is the module's exports. */
  async load(specifier) {
    const file = this.find(specifier);
    if (!file) return this.import(specifier);
    const prefersImport = /\.m[jt]s$/.test(file) || (this.manifest.type === "module" && !/\.c[jt]s$/.test(file));
    const url = pathToFileURL(file).href + (this.generation ? `?generation=${this.generation}` : "");
    const ways = [() => namespaceOf(this.require(file)), () => this.import(url)];
    const isOnlyStripped = NEEDS_COMPILER.test(file) && !this.esbuild() && !this.tool("typescript")?.transpileModule;
    if (prefersImport || isOnlyStripped) ways.reverse();
    // Source that is written for a bundler may work in only one of the two.
    try {
      return await ways[0]();
    } catch (error) {
      try {
        return await ways[1]();
      } catch {
        throw error;
      }
    }
  }

  async import(specifier) {
    if (Module.isBuiltin(specifier)) return import(specifier);
    this.hooks ??= Module.register(pathToFileURL(__filename), { data: [this.folder, this.tracked, this.sources] }) ?? true;
    return import(`project:${specifier}`);
  }
}

function namespaceOf(exported) {
  const isCompiled = exported?.__esModule || exported?.[Symbol.toStringTag] === "Module";
  return isCompiled ? exported : { ...exported, default: exported };
}

function hookRequire(project) {
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (specifier, parent, ...rest) {
    const isFromProject = parent?.filename && project.owns(parent.filename);
    const file = isFromProject && project.find(specifier, path.dirname(parent.filename));
    return file || resolve.call(this, specifier, parent, ...rest);
  };
  const plain = Module._extensions[".js"];
  for (const ending of ENDINGS.filter((ending) => ending !== ".json")) {
    Module._extensions[ending] = (module, file) => {
      const source = project.owns(file) || NEEDS_COMPILER.test(file) ? project.read(file) : "";
      if (NEEDS_COMPILER.test(file) || MODULE_SYNTAX.test(source)) return module._compile(project.compiledFile(file, "cjs"), file);
      return file in project.sources ? module._compile(source, file) : plain(module, file);
    };
  }
}

/**
 * Call it once in a process. With `tracked`, the tree's paths from the folder, no ignored build passes for source.
 * `sources` has texts that stand in for files, by absolute path.
 */
exports.open = function (folder, tracked, sources) {
  const project = new Project(fs.realpathSync(folder), tracked, sources);
  hookRequire(project);
  return project;
};

// The hooks for `import`.

let hooked;

exports.initialize = function (settings) {
  hooked = new Project(...settings);
};

exports.resolve = function (specifier, context, next) {
  if (specifier.startsWith("project:")) {
    const parentURL = pathToFileURL(path.join(hooked.folder, "package.json")).href;
    return next(specifier.slice("project:".length), { ...context, parentURL });
  }
  const parent = context.parentURL?.startsWith("file:") ? fileURLToPath(context.parentURL) : "";
  const file = hooked.owns(parent) && hooked.find(specifier, path.dirname(parent));
  if (!file) return next(specifier, context);
  return { url: pathToFileURL(file).href + new URL(context.parentURL).search, shortCircuit: true };
};

exports.load = function (url, context, next) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  if (!hooked.owns(file) && !NEEDS_COMPILER.test(file)) return next(url, context);
  const source = hooked.read(file);
  const asModule = (code) => ({ format: "module", source: code, shortCircuit: true });
  if (file.endsWith(".json") && !context.importAttributes?.type) return asModule(`export default ${source}`);
  if (NEEDS_COMPILER.test(file)) return asModule(hooked.compiledFile(file, "esm"));
  return MODULE_SYNTAX.test(source) ? asModule(source) : next(url, context);
};
