// Keeps the history of each piece of work in the browser, and the bases that it names.

const DAY_MS = 24 * 3600 * 1000;
const KEPT_DAYS = 30;
const VERSION = 2; // of a record; those of version 1 state none

const finished = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** A function that gives the one store of a database. Its records have a `time`. */
function storeOf(database, name) {
  let opened;
  return async () => {
    opened ??= finished(
      Object.assign(indexedDB.open(database, 1), {
        onupgradeneeded: ({ target }) =>
          target.result.createObjectStore(name).createIndex("time", "time"),
      }),
    );
    return (await opened).transaction(name, "readwrite").objectStore(name);
  };
}

const histories = storeOf("loopdraw-studio", "tabs");
const bases = storeOf("loopdraw-studio-bases", "bases");

async function put(store, key, record) {
  const opened = await store();
  const written = finished(opened.put({ ...record, time: Date.now() }, key));
  opened.transaction.commit();
  await written;
}

let ownKey;
let release = () => {};

/** Have this tab write under `key`. If another tab holds that key's lock, it takes a new one. */
export function adopt(key = crypto.randomUUID()) {
  release();
  ownKey = new Promise((resolve) =>
    navigator.locks.request(key, { ifAvailable: true }, (lock) => {
      if (!lock) return resolve(adopt());
      resolve(key);
      sessionStorage.setItem("key", key);
      return new Promise((done) => (release = done));
    }),
  );
  return ownKey;
}

export const keepHistory = async (value) =>
  put(histories, await ownKey, { value, version: VERSION });

/** Every kept {key, value, time, version, isOwn}, the newest first. */
export async function keptHistories() {
  const store = await histories();
  const [keys, records] = await Promise.all([store.getAllKeys(), store.getAll()].map(finished));
  const own = sessionStorage.getItem("key");
  return records
    .map((record, i) => ({ version: 1, ...record, key: keys[i], isOwn: keys[i] === own }))
    .sort((a, b) => b.time - a.time);
}

const held = new Map(); // these outlast the server even where the browser denies all storage

export async function keptBase(digest) {
  const stored = async () => (await finished((await bases()).get(digest)))?.blob;
  return held.get(digest) ?? stored().catch(() => null);
}

/** Keep the base with this `digest`, whose blob `load` gives if it is not kept yet. */
export async function keepBase(digest, load) {
  if (held.has(digest)) return;
  held.set(digest, (await keptBase(digest)) ?? (await load()));
  await put(bases, digest, { blob: held.get(digest) });
}

/** Delete histories that are out of date, and bases that none of the others names. */
export async function tidy() {
  const used = new Set();
  for (const { key, value, time, isOwn } of await keptHistories()) {
    if (!isOwn && time < Date.now() - KEPT_DAYS * DAY_MS) (await histories()).delete(key);
    else for (const work of [...value.works, value.settings?.donor]) used.add(work?.base);
  }
  const store = await bases();
  const older = IDBKeyRange.upperBound(Date.now() - DAY_MS);
  for (const digest of await finished(store.index("time").getAllKeys(older))) {
    if (!used.has(digest)) store.delete(digest);
  }
}
