// Written by `tailroom setup pi`. Every decision is made by `tailroom hook`.
import { type ChildProcess, execFile } from "node:child_process";

const TAILROOM = "tailroom";

export default function (pi: any) {
  let waiter: ChildProcess | undefined;
  let live = false;

  function hook(event: string, ctx: any, then: (text: string, code?: unknown) => void) {
    const child = execFile(TAILROOM, ["hook", event, "--runtime", "pi"], (error, out, err) => {
      if (!live || child.killed) return then("");
      if (error?.code !== 2 && (error || err)) ctx.ui.notify(err || String(error), "warning");
      const answer = out ? JSON.parse(out) : {};
      then(answer.reason ?? answer.hookSpecificOutput?.additionalContext ?? "", error?.code);
    });
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify({ session_id: ctx.sessionManager.getSessionId() }));
    return child;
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
  pi.on("agent_settled", (event: any, ctx: any) =>
    event.aborted ? listen(ctx) : deliver("stop", ctx),
  );
  pi.on("session_shutdown", () => {
    live = false;
    waiter?.kill();
  });
}
