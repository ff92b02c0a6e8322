// Writes down each test's result when jest, vitest or `node --test` runs in this process.
// Every Node of a check loads this file first. See ../probe_records.py for what it writes.
"use strict";
const fs = require("fs");
const path = require("path");

const folder = process.env.ONWARD_RESULTS;
const TAKES_A_VALUE = /^(-c|--(config|env|environment|pool|reporter|root|rootDir))$/;

// Starts a record, and hides the variable so that runners inside the tests are left alone.
function begin(runner) {
  const name = path.join(folder, `${String(fs.readdirSync(folder).length).padStart(6, "0")}-${process.pid}`);
  const file = fs.openSync(`${name}.jsonl`, "a");
  const { writeSync } = fs;
  const write = (record) => writeSync(file, `${JSON.stringify(record)}\n`);
  write({ runner });
  delete process.env.ONWARD_RESULTS;
  return { write, report: `${name}.json` };
}

function addArguments(added) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

const isGiven = (flag) => process.argv.slice(2).some((word) => flag.test(word));

// Names the wanted files, unless the command may choose files of its own.
function narrowing(request) {
  const words = process.argv.slice(2);
  const choosesFiles = (word, at) =>
    /^(?!-|run$|\d+%?$)|^--testPathPattern/.test(word) && !TAKES_A_VALUE.test(words[at - 1]);
  if (!request.only.length || words.some(choosesFiles)) return [];
  return ["--passWithNoTests=true", ...request.only.map((file) => path.join(request.folder, file))];
}

function dropBail() {
  const at = process.argv.findIndex((word) => /^(--bail(=.*)?|-b)$/.test(word));
  if (at > 0) process.argv.splice(at, /^\d+$/.test(process.argv[at + 1]) ? 2 : 1);
  return ["--bail=0"];
}

function watchJest(request) {
  if (isGiven(/^(--(json|outputFile|listTests|showConfig|clearCache|version|help|init)|-[vh]$)/)) return;
  const onward = request.keep_going ? dropBail() : [];
  const files = narrowing(request);
  const byPath = files.length ? ["--runTestsByPath"] : [];
  addArguments([...onward, "--json", ...byPath, `--outputFile=${begin("jest").report}`, ...files]);
}

function watchVitest(request) {
  if (isGiven(/^(--(outputFile|version|help|reporter=json)|(json|list|init|bench|-v|-h)$)/)) return;
  const onward = request.keep_going ? dropBail() : [];
  const reporters = [...(isGiven(/^--reporter/) ? [] : ["--reporter=default"]), "--reporter=json"];
  const files = narrowing(request);
  addArguments([...onward, ...reporters, `--outputFile.json=${begin("vitest").report}`, ...files]);
}

// `node --test` runs each file in a child, which sends it events on standard output.
function watchTestFile(request, script) {
  const file = path.relative(request.folder, script);
  if (request.only.length && !request.only.includes(file)) process.exit(0);
  const { write } = begin("node --test");
  const state = { names: [], hasFailed: false, hasEnded: false, crash: "" };
  const send = process.stdout.write;
  process.stdout.write = function (chunk, ...rest) {
    const event = eventIn(chunk);
    if (event) hear(event, file, state, write);
    return send.call(this, chunk, ...rest);
  };
  process.on("uncaughtExceptionMonitor", (error) => (state.crash = String(error)));
  process.on("beforeExit", () => (state.hasEnded = true));
  process.on("exit", (code) => {
    if (code && !state.hasFailed) {
      const whole = { id: file, function: file, file, is_whole_file: true };
      write({ case: { ...whole, outcome: "failed", message: state.crash } });
    }
    write({ is_complete: state.hasEnded || Boolean(code), stopped_early: Boolean(code) && state.hasFailed && !state.hasEnded });
  });
}

// An event follows two bytes of V8's header and four of its length.
function eventIn(chunk) {
  try {
    return chunk[0] === 0xff ? require("v8").deserialize(chunk.subarray(6)) : null;
  } catch {
    return null;
  }
}

function hear({ type, data }, file, state, write) {
  if (type === "test:start") state.names.splice(data.nesting, Infinity, data.name);
  if (type === "test:summary" || /^duration_ms /.test(data?.message)) state.hasEnded = true;
  if (type !== "test:pass" && type !== "test:fail") return;
  const isSkipped = Boolean(data.skip || data.todo);
  const outcome = isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
  const message = errorText(data.details?.error);
  const isGroup = data.details?.type === "suite";
  if (isGroup && (outcome === "passed" || /\d+ subtests? failed/.test(message))) return;
  state.hasFailed ||= outcome === "failed";
  const id = [file, ...state.names.slice(0, data.nesting), data.name].join(" > ");
  write({ case: { id, function: id, outcome, file, message } });
}

// Node sends an error as one byte for its kind, and then the serialised error.
function errorText(sent) {
  try {
    return String(require("v8").deserialize(sent.subarray(1)).properties.message.value);
  } catch {
    return "";
  }
}

function start() {
  const script = fs.realpathSync(process.argv[1]);
  const request = JSON.parse(fs.readFileSync(path.join(folder, "request"), "utf8"));
  if (process.env.NODE_TEST_CONTEXT === "child-v8") watchTestFile(request, script);
  else if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) watchJest(request);
  else if (/\/vitest\/vitest\.mjs$/.test(script)) watchVitest(request);
}

// A check's output is a pipe. Node queues what does not fit, and `process.exit()` drops the queue.
function writeOutputAtOnce() {
  for (const [descriptor, name] of [[1, "stdout"], [2, "stderr"]]) {
    if (fs.fstatSync(descriptor).isFIFO()) process[name]._handle.setBlocking(true);
  }
}

try {
  if (folder && require("worker_threads").isMainThread) {
    writeOutputAtOnce();
    if (process.argv[1]) start();
  }
} catch {
  // The check must run all the same. Its output is read instead.
}
