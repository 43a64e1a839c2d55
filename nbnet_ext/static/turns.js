// Commands take turns, so that none is dropped while an earlier one waits for the kernel.

const PATIENCE_MS = 1200; // the kernel answers a running run twice a second

export class Turns {
  waiting = [];
  isActing = false;
  isSlow = false; // the command whose turn it is has waited for a while

  constructor(onSlow) { this.onSlow = onSlow; }

  /** Call `action` now if it can be, or else after the others. If it gives a promise, its turn lasts until then. */
  take(action) {
    if (this.isActing) return action(); // as part of another
    this.append(action);
  }

  append(action) {
    if (this.waiting.push(action) === 1) this.work();
  }

  async work() {
    for (; this.waiting.length; this.waiting.shift()) {
      try {
        const promise = this.begin(this.waiting[0]);
        if (promise instanceof Promise) await this.watch(promise);
      } catch (error) {
        reportError(error);
      }
    }
  }

  begin(action) {
    this.isActing = true;
    try {
      return action();
    } finally {
      this.isActing = false;
    }
  }

  async watch(promise) {
    const set = (isSlow) => isSlow !== this.isSlow && ((this.isSlow = isSlow), this.onSlow());
    const timer = setTimeout(() => set(true), PATIENCE_MS);
    try {
      await promise;
    } finally {
      clearTimeout(timer);
      set(false);
    }
  }
}
