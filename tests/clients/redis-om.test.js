const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Client, Repository, Schema } = require("redis-om");
const { address } = require("./support");

const fields = {
  artist: { type: "string" },
  title: { type: "text" },
  year: { type: "number", sortable: true },
  genres: { type: "string[]" },
  live: { type: "boolean" },
  studio: { type: "point" },
};

for (const dataStructure of ["HASH", "JSON"]) {
  test(`redis-om: ${dataStructure}`, async (t) => {
    const client = await new Client().open(`redis://${address.host}:${address.port}`);
    t.after(() => client.close());
    await client.redis.flushAll();
    const albums = new Repository(new Schema("album", fields, { dataStructure }), client);
    await albums.createIndex();
    const studio = { longitude: -0.17, latitude: 51.53 };
    const first = { artist: "A & B", title: "Running Home", year: 1984, genres: ["rock", "pop"] };
    await albums.save("1", { ...first, live: true, studio });
    await albums.save("2", {
      artist: "C",
      title: "Stay",
      year: 2001,
      genres: ["pop"],
      live: false,
    });

    const years = async (narrow) => {
      const found = await narrow(albums.search()).sortDescending("year").return.all();
      return found.map((album) => album.year);
    };
    assert.deepEqual(await years((all) => all.where("artist").equals("A & B")), [1984]);
    assert.deepEqual(await years((all) => all.where("title").matches("run")), [1984]);
    assert.deepEqual(await years((all) => all.where("genres").contains("pop")), [2001, 1984]);
    assert.deepEqual(
      await years((all) => all.where("year").not.lt(2000).and("live").false()),
      [2001],
    );
    const nearby = (circle) => circle.origin(-0.12, 51.5).radius(10).km;
    assert.deepEqual(await years((all) => all.where("studio").inRadius(nearby)), [1984]);
    await albums.remove("1");
    assert.equal(await albums.search().return.count(), 1);
    await albums.dropIndex();
  });
}
