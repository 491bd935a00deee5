// Written by `tailroom setup pi`. Every decision is made by `tailroom hook`.
import { type ChildProcess, execFile } from "node:child_process";

const TAILROOM = "tailroom";
const EDIT_TOOLS = [];

function textIn(out: string) {
  try {
    const { reason, hookSpecificOutput: more } = JSON.parse(out);
    return reason ?? more?.additionalContext ?? more?.permissionDecisionReason ?? "";
  } catch {
    return "";
  }
}

export default function (pi: any) {
  let waiter: ChildProcess | undefined;
  let live = false;

  function hook(event: string, ctx: any, then: (text: string, code?: unknown) => void, more = {}) {
    const args = ["hook", event, "--runtime", "pi"];
    const timeout = event === "idle" ? 0 : 30_000;
    const child = execFile(TAILROOM, args, { timeout }, (error, out, err) => {
      if (!live || child.killed) return then("");
      if (error?.code !== 2 && (error || err)) ctx.ui.notify(err || String(error), "warning");
      then(textIn(out), error?.code);
    });
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify({ session_id: ctx.sessionManager.getSessionId(), ...more }));
    return child;
  }

  // It never throws, since pi would then block the tool.
  function ask(event: string, ctx: any, more = {}) {
    return new Promise<string>((done) => hook(event, ctx, done, more)).catch(() => "");
  }

  // Hands over what is waiting, or else listens for it.
  function deliver(event: string, ctx: any) {
    return new Promise<void>((done) =>
      hook(event, ctx, (text) => {
        if (text) pi.sendUserMessage(text, { deliverAs: "followUp" });
        else if (live) listen(ctx);
        done();
      }),
    );
  }

  function listen(ctx: any) {
    waiter?.kill();
    if (!ctx.hasUI) return;
    waiter = hook("idle", ctx, (_, code) => code === 2 && deliver("prompt", ctx));
  }

  pi.on("session_start", (_: any, ctx: any) => {
    live = true;
    const args = ["mcp", "--runtime", "pi", "--session", ctx.sessionManager.getSessionId()];
    pi.registerMcpServer("tailroom", { command: TAILROOM, args, exposure: "direct", timeout: 600 });
    listen(ctx);
  });
  pi.on("agent_start", () => void waiter?.kill());
  pi.on("tool_call", async ({ toolName, input }: any, ctx: any) => {
    if (!EDIT_TOOLS.includes(toolName)) return;
    // pi's tools drop a leading @ from a path.
    const path = String(input?.path ?? "").replace(/^@/, "");
    const reason = await ask("edit", ctx, { cwd: ctx.cwd, tool_name: toolName, tool_input: { path } });
    if (reason) return { block: true, reason };
  });
  // To pi, a turn is one answer of the model with its tool calls.
  pi.on("turn_end", async ({ toolResults }: any, ctx: any) => {
    const text = toolResults?.length && !ctx.signal?.aborted && (await ask("tool", ctx));
    if (text) pi.sendUserMessage(text, { deliverAs: "steer" });
  });
  pi.on("agent_settled", (event: any, ctx: any) =>
    event.aborted ? listen(ctx) : deliver("stop", ctx),
  );
  pi.on("session_shutdown", () => {
    live = false;
    waiter?.kill();
  });
}
