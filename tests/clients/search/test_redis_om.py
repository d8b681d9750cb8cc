from redis_om import EmbeddedJsonModel, Field, HashModel, JsonModel, Migrator

from support import Check


class Customer(HashModel, index=True):
    email: str = Field(index=True)
    age: int = Field(index=True, sortable=True)
    bio: str = Field(index=True, full_text_search=True)


class Address(EmbeddedJsonModel, index=True):
    city: str = Field(index=True)


class Shop(JsonModel, index=True):
    name: str = Field(index=True)
    sells: list[str] = Field(index=True)
    address: Address


class Models(Check):
    def setUp(self):
        super().setUp()
        Migrator().run()

    def test_hashes(self):
        Customer(email="ada@example.com", age=36, bio="loves running").save()
        Customer(email="cy@example.com", age=20, bio="reads novels").save()

        def ages(*conditions):
            return [customer.age for customer in Customer.find(*conditions).sort_by("age").all()]

        self.assertEqual(ages(), [20, 36])
        self.assertEqual(ages(Customer.email == "cy@example.com"), [20])
        self.assertEqual(ages(Customer.bio % "run"), [36])
        self.assertEqual(ages(~(Customer.age > 30)), [20])
        Customer.find(Customer.age == 20).update(age=21)
        Customer.find(Customer.age == 36).delete()
        self.assertEqual(ages(), [21])

    def test_json(self):
        Shop(name="Corner", sells=["tea", "milk"], address=Address(city="New York")).save()
        Shop(name="Market", sells=["fish"], address=Address(city="York")).save()
        self.assertEqual(Shop.find(Shop.address.city == "York").first().name, "Market")
        self.assertEqual(Shop.find(Shop.sells << ["milk"]).first().name, "Corner")
        self.assertEqual(Shop.find((Shop.name == "Corner") | (Shop.name == "Market")).count(), 2)
