"""May an upgrade of a provider, the engine or a module go on?

`subject` and `runs` say what is upgraded and which side each run is on. `failures`, `replacements`
and `rates` find the facts, `verdict` has the rules, and `review` puts them together. `forecast`
looks ahead, `page` has a page's frames, and `pull_request` judges fresh plans.
"""
