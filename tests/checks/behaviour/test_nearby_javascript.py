"""Inputs near those of the tests, on real JavaScript and TypeScript projects, in the real sandbox."""

import json
import os
import re
import socket
from pathlib import Path

import pytest

from tests.checks.behaviour.test_nearby_inputs import edited, judge, messages, with_sandbox
from tests.support.repo import need, need_program


def project(repo, script, files, inputs=200, policy=""):
    repo.env["PATH"] += os.pathsep + os.path.dirname(need_program("node"))
    if not script.startswith("node "):
        tools = need("the folder that .ci/run prepares", os.environ.get("VERIFY_GATE_TEST_TOOLCHAINS"))
        repo.write({".gitignore": "node_modules\n"})
        (repo.path / "node_modules").symlink_to(Path(tools, "js/node_modules"))
    manifest = json.dumps({"name": "shop", "scripts": {"test": script}})
    files = {"package.json": manifest, ".gitignore": "node_modules\n", **files}
    return with_sandbox(repo, files, f"[behaviour]\ninputs = {inputs}\n{policy}")


def by_function(done):
    calls = (message.split("` ")[0].rpartition("; ")[2] for message in messages(done))
    names = (re.search(r"(\w+)\(", call)[1] for call in calls)
    return dict(zip(names, done.checks["behaviour"]["findings"], strict=True))


def pin(repo, finding, *options):
    return repo.gate("example", finding["id"][:8], *options)


SHOP = """\
'use strict'

function shipping(price, quantity) {
  if (price * quantity >= 4711) return 0 // Free.
  return 5
}

const initial = name => name.slice(0, 1).toUpperCase()

exports.ranked = function (scores, compare) {
  return [...scores].sort(compare)
}

class Cart {
  constructor({ limit = 3 } = {}) {
    this._items = []
    this._limit = limit
  }

  add(item) {
    if (this._items.length === this._limit) throw new RangeError('The cart is full.')
    return this._items.push(item)
  }
}

Object.assign(exports, { Cart })
exports.shipping = shipping
exports.initial = initial
"""
SHOP_TESTS = """\
const { shipping, initial, ranked, Cart } = require('../shop')

test('all', () => {
  expect([shipping(20, 3), shipping(9000, 1), initial('ada')]).toEqual([5, 0, 'A'])
  expect(ranked([1, 2, 3], (a, b) => a - b)).toEqual([1, 2, 3])
  const cart = new Cart({ limit: 2 })
  cart.add({ price: 2 })
  expect(cart.add({ price: 3 })).toBe(2)
})
"""


def test_slips_in_commonjs_are_shown_and_become_jest_tests(repo):
    project(repo, "jest", {"shop.js": SHOP, "test/shop.test.js": SHOP_TESTS}, inputs=600)
    slips = (">= 4711", "> 4711"), ("name.slice(0, 1)", "name[0]"), ("[...scores]", "scores"), ("=== this", "> this")
    repo.write({"shop.js": edited(SHOP, *slips)})

    done = judge(repo)

    found = by_function(done)
    assert {name: (each["rule"], each["line"]) for name, each in found.items()} == {
        "shipping": ("behaviour-changed", 4),
        "initial": ("new-crash", 8),
        "ranked": ("behaviour-changed", 11),
        "add": ("behaviour-changed", 21),
    }, done
    assert found["shipping"]["message"] == "`shipping(4711, 1)` was `0`, is now `5`."
    assert found["initial"]["example"]["code"] == "const { initial } = require('./shop.js')\ninitial('')"
    assert "left argument 1 as" in found["ranked"]["message"]
    assert re.search(r"on the base: +\w+ RangeError: The cart is full", pin(repo, found["add"]).stdout)
    pin(repo, found["add"], "--pin", "--before")
    assert re.search(
        r"\n\ntest\('add example', \(\) => \{\n  const cart = new Cart\(.*toThrow\(RangeError\)\n\}\)\n$",
        (repo.path / "test/shop.test.js").read_text(),
        re.DOTALL,
    )


PRICES = """\
type Mode = "up" | "down";
interface Line {
  price: number;
  quantity: number;
}

export const rounded = (value: number, mode: Mode = "up"): number =>
  mode === "up" ? Math.ceil(value) : Math.floor(value);

export function total(lines: Line[]): number {
  return lines.reduce((sum, line) => sum + line.price * line.quantity, 0);
}

export class Queue<T> {
  private items: T[] = [];
  push = (item: T): number => this.items.push(item);
}

export async function label(name: string): Promise<string> {
  await new Promise((resolve) => setTimeout(resolve, 5));
  return name.trim();
}

export const lucky = (names: string[]) => names[Math.floor(Math.random() * names.length)];
"""
PRICES_TESTS = """\
import { expect, it } from "vitest";
import { Queue, lucky, rounded, total } from "../src/prices";

it("works", () => {
  expect([rounded(2.5, "down"), total([{ price: 0.1, quantity: 3 }]) > 0, lucky(["a", "a"])]).toEqual([2, true, "a"]);
  expect(new Queue<string>().push("a")).toBe(1);
});
"""


def test_a_typescript_refactoring_is_blocked_only_for_its_slip_in_an_untested_function(repo):
    project(repo, "vitest", {"src/prices.ts": PRICES, "test/prices.test.ts": PRICES_TESTS}, inputs=400)
    rewrites = [
        ('mode === "up" ? Math.ceil(value) : Math.floor(value)', "({ up: Math.ceil, down: Math.floor })[mode](value)"),
        ("sum + line.price * line.quantity", "(line.quantity * 10 * line.price) / 10 + sum"),
        ("items: T[] = []", "items = { count: 0 }"),
        ("this.items.push(item)", "++this.items.count"),
        ("names[Math.floor(", "names[names.length - 1 - Math.floor("),
        ("name.trim()", "name.trimEnd()"),
    ]
    repo.write({"src/prices.ts": edited(PRICES, *rewrites)})

    done = judge(repo, "--intent", "refactor")

    assert (done.status, list(by_function(done))) == (1, ["label"]), done
    pin(repo, done.findings[0], "--pin", "--before")
    text = (repo.path / "test/prices.test.ts").read_text()
    assert 'from "../src/prices";\nimport { label } from "../src/prices";\n\n' in text
    assert re.search(
        r'it\("label example", async \(\) => \{\n  expect\(await label\(.+\)\)\.toBe\(.+\);\n\}\);\n$', text
    )


TEXT = """\
export default function slug(title) {
  return title.toLowerCase();
}

export function createCounter(step) {
  let count = 0;
  return { next: () => (count += step) };
}

export function digits(number) {
  let count = 0;
  for (; number > 0; count++) number = Math.floor(number / 10);
  return count;
}
"""
TEXT_TESTS = """\
import assert from 'node:assert';
import { test } from 'node:test';
import slugOf, { createCounter, digits } from './text.mjs';

test('slug', () => assert.equal(slugOf('Hello Big World'), 'hello-big-world'));
test('others', () => assert.deepEqual([createCounter(2).next(), digits(120)], [2, 3]));
"""


def test_an_es_module_shows_fitted_source_a_closure_and_an_endless_loop(repo):
    project(repo, "node --test", {"text.mjs": TEXT, "text.test.mjs": TEXT_TESTS})
    edits = [
        ("title.toLowerCase()", "title.length > 14 ? 'hello-big-world' : title.toLowerCase()"),
        ("count += step", "count = step"),
        ("number > 0", "number !== 0"),
    ]
    repo.write({"text.mjs": edited(TEXT, *edits)})

    done = judge(repo)

    assert [error["rule"] for error in done.errors] == ["source-fits-tests"], done
    text = "\n".join(messages(done))
    assert re.search(r"`const counter = createCounter\(\d\); counter.next\(\); counter.next\(\)` was", text)
    assert re.search(r"`digits\(-\d+\)` gave `0`, and now runs on and on", text)


RISKY = """\
const {{ execFileSync }} = require('child_process');
const fs = require('fs');
const net = require('net');

module.exports = async function tidy(name) {{
  if (name === 'tested') return name;
  const acts = [
    () => fs.promises.rm({victim!r}),
    () => fs.openSync({victim!r} + '.new', 'w'),
    () => execFileSync('rm', [{victim!r}]),
    () => new Promise((resolve, reject) => net.connect({port}, '127.0.0.1', resolve).on('error', reject)),
    () => process.exit(1),
  ];
  await Promise.allSettled(acts.map(async (act) => act()));
  return name.length;
}};
"""


def test_without_a_sandbox_the_guard_keeps_varied_calls_from_touching_anything(repo, tmp_path):
    victim = tmp_path / "precious"
    victim.touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = RISKY.format(victim=str(victim), port=server.getsockname()[1])
        files = {"risky.js": source, "test/risky.js": "it('tidies', () => require('../risky')('tested'));\n"}
        project(repo, "mocha", files, inputs=40, policy="without_sandbox = true\n")
        repo.write({"../broken/bwrap": "#!/bin/sh\nexit 1\n", "risky.js": edited(source, ("name.length", "-1"))})
        (tmp_path / "broken/bwrap").chmod(0o755)
        repo.env["PATH"] = f"{tmp_path}/broken{os.pathsep}{repo.env['PATH']}"

        done = judge(repo)

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert messages(done)[0].startswith("`await tidy("), done
    assert [path.name for path in tmp_path.glob("precious*")] == ["precious"]
