//! A class's shape, its methods, and inheritance.

use crate::{check, check_fingerprints};

#[test]
fn a_method_body_is_no_part_of_the_class() {
    check_fingerprints("class C:\n def a(self): return «1¦2»\n def b(self): pass", &["C.a"]);
}

#[test]
fn the_shape_reaches_each_method_and_subclass() {
    for shape in [
        "class C:\n size = «1¦2»",
        "class C(«A¦B»):",
        "class C:\n «pass¦def __eq__(self, other): pass»",
    ] {
        check(
            &format!("{shape}\n def a(self): pass\nclass D(C): pass\nclass E: pass"),
            "+C, +C.a, +D, -E",
        );
    }
}

#[test]
fn a_new_test_method_leaves_the_other_tests_alone() {
    check(
        "class TestCart:\n def test_a(self): pass\n «¦def test_b(self): pass»",
        "-TestCart.test_a, +<top level>",
    );
}

#[test]
fn calling_a_class_runs_the_nearest_constructor() {
    check(
        "
        class Base:
            def __init__(self): self.size = «1¦2»
            def method(self): pass
            @staticmethod
            def helper(): pass
        class Heir(Base): pass
        class Own(Base):
            def __init__(self): pass
        def heir(): return Heir()
        def own(): return Own()
        def is_base(value): return isinstance(value, Base)",
        "+heir, +Base.method, -own, -is_base, -Base.helper",
    );
}

#[test]
fn a_method_is_followed_through_its_class_and_not_through_an_instance() {
    check(
        "
        class Base:
            @classmethod
            def make(cls): return «1¦2»
        class Heir(Base): pass
        def named(): return Heir.make()
        def by_string(): return getattr(Heir, 'make')
        def unknown(value): return value.make()",
        "+named, -by_string, -unknown",
    );
}

#[test]
fn defining_a_class_runs_its_hooks() {
    check(
        "class Base:\n def __init_subclass__(cls): cls.n = «1¦2»\nclass Heir(Base): pass",
        "+Heir",
    );
    check(
        "
        class Meta(type):
            def __init__(cls, *args): cls.n = «1¦2»
        class Base(metaclass=Meta): pass
        class Heir(Base): pass
        class Other: pass",
        "+Base, +Heir, -Other",
    );
}

#[test]
fn a_new_subclass_reaches_whoever_lists_them() {
    check(
        "
        class Base:
            @classmethod
            def all(cls): return cls.__subclasses__()
        class Other: pass
        def of_base(): return Base.__subclasses__()
        def of_other(): return Other.__subclasses__()
        def of_any(cls): return cls.__subclasses__()
        -- plugin.py --
        from m import Base
        «¦class New(Base): pass»",
        "+Base.all, +of_base, +of_any, -of_other",
    );
}
