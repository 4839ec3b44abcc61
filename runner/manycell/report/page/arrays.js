// This module has general helpers for arrays.

/**
 * Return the items grouped by a key. The groups and their items keep the order of `items`.
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} getKey
 */
export function groupBy(items, getKey) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = getKey(item);
    const group = groups.get(key);
    if (group) {
      group.push(item);
    } else {
      groups.set(key, [item]);
    }
  }
  return groups;
}

/**
 * Return a new array in which the items that meet a condition come before the others.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => boolean} belongsInFront
 */
export function moveToFront(items, belongsInFront) {
  const groups = groupBy(items, belongsInFront);
  const front = groups.get(true) ?? [];
  const back = groups.get(false) ?? [];
  return [...front, ...back];
}

/**
 * Return a new array that has only the first occurrence of each item.
 * @template Item
 * @param {Iterable<Item>} items
 */
export function removeDuplicates(items) {
  return [...new Set(items)];
}

/**
 * Return a new array with the numbers in ascending order.
 * @param {number[]} numbers
 */
export function sortNumbers(numbers) {
  return [...numbers].sort((one, other) => one - other);
}
