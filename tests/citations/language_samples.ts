// Each sample cites `symbol`, which is defined in `code`. An edit is a flat list of search and replacement strings.
const JAVASCRIPT_SAMPLE = {
  file: "a.js",
  symbol: "take",
  comment: "// note",
  otherCode: "function other() { return 1; }\n",
  code: `export function take(pool, size) {
  const names = ['a b', "it's"], kind = {'max': 0XFF, min: .5};
  if (size > 10 && pool.open || pool.spare) return pool.items.map(x => x * 2);
  for (let i = 0; i < size; i++) log((pool?.a).b, new Date, \`n: \${i+1} \`);
  return (size + 1) * 2;
}
`,
  cosmeticEdits: {
    comments: ["  if", "  /* why */ // because\n  if", "export", "/** Takes. */\nexport"],
    layout: ["(pool, size) {", "(\n\tpool,\n\tsize\n)\n{", "i+1", "i + 1"],
    quotes: ["'a b'", '"a b"', `"it's"`, "'it\\'s'", "'max'", "max"],
    "trailing commas": ["size)", "size,)", ".5}", ".5,}", '"]', '",]'],
    semicolons: [";\n", "\n"],
    parentheses: ["size > 10 && pool.open", "(size > 10 && pool.open)", "x =>", "(x) =>", "new Date", "new Date()"],
    numbers: ["0XFF", "0xff", " .5", " 0.50"],
  },
  semanticEdits: {
    export: ["export ", ""],
    precedence: ["(size + 1)", "size + 1"],
    "optional chain": ["(pool?.a)", "pool?.a"],
    "line break after return": ["return (size", "return\n(size"],
    "array hole": ['"]', '",,]'],
    "space in a template": ["} `", "}`"],
    "unclosed parenthesis": ["spare)", "spare"],
    "empty loop body": ["i++)", "i++);"],
  },
};

export const LANGUAGE_SAMPLES = [
  JAVASCRIPT_SAMPLE,
  { ...JAVASCRIPT_SAMPLE, file: "b.ts" },
  {
    file: "a.ts",
    symbol: "Pool.take",
    comment: "// note",
    otherCode: "function other() { return 1; }\n",
    code: `export class Pool {
  size = 1;
  take(n: string): void;
  @retry(3)
  take(n: 'a' | 'b' | { x: 1, y: 2 }): void {
    log("a b", n, 10);
  }
}
`,
    cosmeticEdits: {
      comments: ["  take(n: 'a'", "  // why\n  take(n: 'a'"],
      layout: ["n: 'a' | 'b' |", "\n n:\n | 'a'\n | 'b'\n |", "x: 1, y: 2", "x: 1; y: 2;"],
      semicolons: [";\n", "\n"],
      "another member": ["size = 1", "size = 2"],
    },
    semanticEdits: {
      decorator: ["retry(3)", "retry(4)"],
      overload: ["n: string", "n: number"],
      type: ["y: 2", "y?: 2"],
    },
  },
  {
    file: "a.tsx",
    symbol: "View",
    comment: "// note",
    otherCode: "const other = 1;\n",
    code: `export const View = () => <p title='a b' n={10}>Hello big &amp; wide <b>world</b></p>;\n`,
    cosmeticEdits: {
      layout: ["<p", "(\n<p\n", "Hello big", "\n  Hello\n  big", " <b>", '{" "}\n  <b>', "</p>", "\n</p>\n)"],
      comments: ["</p>", "{/* why */}</p>"],
      quotes: ["'a b'", '"a b"'],
    },
    semanticEdits: { "space in text": ["wide <b>", "wide\n<b>"], entity: ["&amp;", "&lt;"], keyword: ["const", "let"] },
  },
  {
    file: "a.py",
    symbol: "Pool.take",
    comment: "# note",
    otherCode: "def other():\n    return 1\n",
    code: `class Pool:
    @retry(3)
    def take(self, size):
        """Takes."""
        key = (size,)
        for (a, b) in self.items[size,]:
            log(u'a b', [a, b], f"{a = }", 0XFF, 1.)
            self.count += 10
        return a ^ b & key, size
`,
    cosmeticEdits: {
      comments: ["Takes.", "Takes\n        one.", "(size,)", "(size,)  # why\n# more"],
      "no docstring": ['        """Takes."""\n', ""],
      layout: ["    ", "\t", "+= 10", "+= \\\n 10", "size):", "size\n):"],
      quotes: ["u'a b'", '"a" " b"'],
      "trailing commas": ["size):", "size,):", "b]", "b,]"],
      semicolons: ["10", "10;"],
      parentheses: ["(a, b)", "a, b", "a ^ b & key, size", "(a ^ b & key, size,)", "10", "(10)", "(size,)", "size,"],
      numbers: ["0XFF", "0xFF", "1.)", "1.0)"],
    },
    semanticEdits: {
      indentation: ["            self.count", "        self.count"],
      "one-element tuple": ["(size,)", "(size)"],
      "tuple as an index": ["[size,]", "[size]"],
      decorator: ["    @retry(3)\n", ""],
      precedence: ["a ^ b", "(a ^ b)"],
      bytes: ["u'a", "b'a"],
      "space in an f-string": ["a = }", "a=}"],
      float: ["1.)", "1)"],
    },
  },
  {
    file: "a.go",
    header: "package a\n\n",
    symbol: "Pool.Take",
    comment: "// note",
    otherCode: "func other() int { return 1 }\n",
    code: `//go:noinline
func (p *Pool[T]) Take(size int) (int) {
	if (size > 10) { log("a b", []int{1, 2}); return 0XFF }
	return (size + 1) * 2
}
`,
    cosmeticEdits: {
      comments: ["//go", "// Take takes.\n//go", "* 2", "* 2 // why"],
      layout: ["{ log", "{\n log", "; return 0XFF }", "\n return 0xFF\n}"],
      "trailing commas": ["2}", "2,\n}"],
      semicolons: ["* 2", "* 2;"],
      parentheses: ["(int)", "int", "(size > 10)", "size > 10"],
    },
    semanticEdits: {
      directive: ["//go:noinline\n", ""],
      receiver: ["*Pool", "Pool"],
      precedence: ["(size + 1)", "size + 1"],
    },
  },
  {
    file: "a.rs",
    symbol: "Pool.take",
    comment: "// note",
    otherCode: "fn other() -> u8 { 1 }\n",
    code: `impl<T> Pool<T> {
    #[inline]
    pub fn take(&self, size: u8) -> u8 where T: Copy {
        let key = (size,);
        log!("a b", vec![1, 2], (size,));
        match key { (0,) => return 10, _ => all(|x| x + 1) }
    }
}
`,
    cosmeticEdits: {
      comments: ["    pub fn", "    /// Takes.\n    pub fn", "let key", "/* why */ let key"],
      layout: ["return 10,", "{ return 10; }", "|x| x + 1", "|x| {\n x + 1\n}"],
      "trailing commas": ["u8)", "u8,)", "Copy", "Copy,", "2]", "2,]", "1) }", "1), }"],
      parentheses: ["match key", "match (key)"],
    },
    semanticEdits: {
      attribute: ["#[inline]", "#[cold]"],
      visibility: ["pub ", ""],
      "one-element tuple": ["= (size,)", "= (size)"],
      "tuple in a macro": ["(size,))", "(size))"],
      "discarded value": ["1) }", "1) };"],
    },
  },
  {
    file: "A.java",
    symbol: "Pool.take",
    comment: "// note",
    otherCode: "class Other { int one() { return 1; } }\n",
    code: `class Pool {
  int take() { return take(10); }
  @Retry(3)
  public int take(int size) {
    log("a b", new int[] {1, 2});
    return size + 1;
  }
}
`,
    cosmeticEdits: {
      comments: ["  @Retry", "  /** Takes. */\n  @Retry", "1;", "1; // why"],
      layout: ["size) {", "size)\n  {"],
      "trailing commas": ["2}", "2,}"],
      parentheses: ["size + 1", "(size + 1)"],
      "split string": ['"a b"', '"a "\n + "b"'],
    },
    semanticEdits: {
      annotation: ["@Retry(3)", ""],
      overload: ["int take()", "long take()"],
      visibility: ["public", "private"],
    },
  },
  {
    file: "A.cs",
    header: "namespace Net;\n",
    symbol: "Pool.Take",
    comment: "// note",
    otherCode: "class Other { int One() => 1; }\n",
    code: `class Pool {
  int Take() => Take(10);
  [Retry(3)]
  public int Take(int size, int[,] grid) {
    Log("a b", $"{size} ", new[] {1, 2}, (grid as Array)?.Rank);
    return size + 1;
  }
}
`,
    cosmeticEdits: {
      comments: ["  [Retry", "  /// <summary/>\n  [Retry", "    return", "#region why\n#endregion\n    return"],
      layout: ["grid) {", "grid)\n  {"],
      "trailing commas": ["2}", "2,}"],
      parentheses: ["size + 1", "(size + 1)"],
    },
    semanticEdits: {
      attribute: ["[Retry(3)]", ""],
      overload: ["int Take()", "long Take()"],
      "parentheses before an access": ["(grid as Array)", "grid as Array"],
      rank: ["[,]", "[]"],
      "space in an interpolated string": ['} "', '}"'],
    },
  },
  {
    file: "a.c",
    symbol: "take",
    comment: "/* note */",
    otherCode: "int other(void) { return 1; }\n",
    code: `static char *take(int size) {
  int sizes[] = {10, 2};
#define TWICE(x) ((x)*2)
#ifdef DEBUG
  log("a b");
#endif
  return find(TWICE(size));
}
`,
    cosmeticEdits: {
      comments: ["*2)", "/* by */*2) // why", "  return", "  /* why */\n  return"],
      layout: ["char *take", "char*\ntake", " ((x)*2)", " \\\n  ((x) * 2)", "#ifdef", "#  ifdef"],
      "split string": ['"a b"', '"a "\n "b"'],
      "trailing commas": ["2}", "2,}"],
    },
    semanticEdits: {
      macro: ["((x)*2)", "(x*2)"],
      "macro cut short": ["TWICE(x) ", "TWICE(x) \n"],
      "macro with no parameters": ["TWICE(x)", "TWICE (x)"],
      condition: ["#ifdef", "#ifndef"],
      linkage: ["static ", ""],
    },
  },
  {
    file: "a.cpp",
    symbol: "net.Pool.take",
    comment: "// note",
    otherCode: "int other() { return 1; }\n",
    code: `namespace net {
int Pool::take() { return 10; }
template <typename T>
const T &Pool::take(vector<vector<T> > &all) const { log("a b"); return all[0][0]; }
}
`,
    cosmeticEdits: {
      comments: ["template", "/// Takes.\ntemplate"],
      layout: ["T &Pool", "T& Pool", "> > &all", ">>& all", "{ log", "{\n  log"],
    },
    semanticEdits: {
      template: ["typename T>", "typename T, int N>"],
      overload: ["int Pool", "long Pool"],
      const: [") const", ")"],
    },
  },
  {
    file: "a.h",
    symbol: "Pool.take",
    comment: "// note",
    otherCode: "API int other(int n = 1);\n",
    code: `class API Pool {
  NODISCARD int take(int size) const REQUIRES_LOCK(lock_) {
    if (size > 10
#ifdef STRICT
        && open_
#endif
    ) log("a b");
  }
};
`,
    cosmeticEdits: {
      comments: ["#endif", "#endif // STRICT"],
      layout: ["NODISCARD ", "NODISCARD\n", " REQUIRES_LOCK(lock_)", "\n REQUIRES_LOCK( lock_ )"],
    },
    semanticEdits: {
      "leading macro": ["NODISCARD ", ""],
      "trailing macro": ["lock_", "other_"],
      condition: ["STRICT", "LAX"],
    },
  },
  {
    file: "a.rb",
    symbol: "Pool.take",
    comment: "# note",
    otherCode: "def other\n  1\nend\n",
    code: `class Pool
  private def take(size)
    log('a b', [1, 2], '#{size}')
    items.each { |a,| use a }
    if size > 10 then flush end
    start
    finish
    <<~SQL
      select 1
    SQL
  end
end
`,
    cosmeticEdits: {
      comments: ["    start", "    # why\n    start"],
      layout: ["then flush end", "\n flush\n end"],
      quotes: ["'a b'", '"a b"'],
      "trailing commas": ["2]", "2,]"],
      semicolons: ["start\n", "start;"],
      parentheses: ["use a", "use(a)", "size > 10", "(size > 10)"],
    },
    semanticEdits: {
      visibility: ["private ", ""],
      interpolation: ["'#{size}'", '"#{size}"'],
      destructuring: ["|a,|", "|a|"],
      "joined lines": ["start\n", "start"],
      "here-document": ["select 1", "select 2"],
    },
  },
  {
    file: "a.php",
    header: "<?php\n",
    symbol: "Pool.take",
    comment: "// note",
    otherCode: "function other() { return 1; }\n",
    code: `class Pool {
  #[Retry(3)]
  public function take($size) {
    log('a b', [10, 2], '$size', new Item, TRUE);
    return $size + 1;
  }
}
`,
    cosmeticEdits: {
      comments: ["    return", "    # why\n    /** more */ return"],
      layout: ["$size) {", "$size)\n  {", "TRUE", "true"],
      quotes: ["'a b'", '"a b"'],
      "trailing commas": ["2]", "2,]", "$size)", "$size,)"],
      parentheses: ["$size + 1", "($size + 1)", "new Item", "new Item()"],
    },
    semanticEdits: {
      attribute: ["Retry(3)", "Retry(4)"],
      interpolation: ["'$size'", '"$size"'],
      reference: ["($size", "(&$size"],
    },
  },
  {
    file: "a.kt",
    symbol: "Pool.take",
    comment: "// note",
    otherCode: "fun other() = 1\n",
    code: `class Pool {
  @Retry(3)
  private fun take(size: Int): Int {
    log("a b")
    return 10
  }
}
`,
    cosmeticEdits: { layout: ["  ", "    ", '")\n', '")  \n\n'] },
    semanticEdits: { annotation: ["Retry(3)", "Retry(4)"], indentation: ["    return", "      return"] },
  },
];
