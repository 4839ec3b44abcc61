/**
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} keyOf
 */
export function grouped(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => unknown} leads
 */
export function leading(items, leads) {
  const groups = grouped(items, (item) => Boolean(leads(item)));
  return [...(groups.get(true) ?? []), ...(groups.get(false) ?? [])];
}

/**
 * @template Item
 * @param {Item[]} items
 */
export const distinct = (items) => [...new Set(items)];
