//! Data flows one way: each part of `src` imports only those before it, and no pass imports another.

mod support;

const ORDER: [&str; 15] = [
    "diag", "limits", "ir", "profile", "options", "log", "codec", "tools", "analysis", "edit", "repair", "passes",
    "report", "verify", "pipeline",
];

/// The first name of each path that follows `prefix`.
fn imports<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let groups = code.split(prefix).skip(1).map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap(),
        None => rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap(),
    });
    groups.flat_map(|group| group.split(',')).map(|path| path.trim().split(':').next().unwrap())
}

#[test]
fn imports_go_one_way() {
    let (mut checked, mut wrong) = (0, Vec::new());
    for file in support::files("src", "rs") {
        let path = file.strip_prefix(support::repository("src")).unwrap().with_extension("");
        let parts: Vec<&str> = path.iter().map(|part| part.to_str().unwrap()).collect();
        if ["lib", "main", "cli"].contains(&parts[0]) {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        let allowed = &ORDER[..=ORDER.iter().position(|&layer| layer == parts[0]).expect("a known layer")];
        for import in imports(&code, "crate::") {
            checked += 1;
            wrong.extend((!allowed.contains(&import)).then(|| format!("{} imports {import}", path.display())));
        }
        if let ["passes", pass, ..] = parts[..]
            && pass != "mod"
        {
            let is_top = parts.len() == 2 || parts[2..] == ["mod"];
            let siblings = imports(&code, "crate::passes::").chain(imports(&code, "super::").filter(|_| is_top));
            let others = siblings.filter(|&import| import != pass && import != "Context");
            wrong.extend(others.map(|import| format!("{} imports {import}", path.display())));
        }
    }
    assert!(checked > 100 && wrong.is_empty(), "{wrong:#?}");
}
