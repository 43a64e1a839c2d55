// What the inspector asks the kernel for, once the cursor has settled.

const SETTLING_MS = 120;

export const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

/** `decode` of the answer, an Error, or nothing yet. With `saved`, the document has the answer. */
export function answerTo(state, request, decode, saved) {
  const { kernel, sliceCache: cache, askingTimers: timers } = state, key = JSON.stringify(request);
  if (saved && !cache.has(key)) cache.set(key, decode(saved));
  if (cache.has(key)) return cache.get(key);
  if (cache.size > 200) cache.clear();
  clearTimeout(timers[request.ask]);
  if (state.running) return;
  timers[request.ask] = setTimeout(async () => {
    if (cache !== state.sliceCache) return; // the indices were those of an earlier document
    cache.set(key, null);
    cache.set(key, await kernel.ask(request).then(decode, (error) => error));
    state.update();
  }, SETTLING_MS);
}
