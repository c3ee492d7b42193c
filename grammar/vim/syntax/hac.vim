" hacfg's site files. Where two items match at one place, the later one wins.
if exists('b:current_syntax')
  finish
endif

" A bare word is one token, so that the 01 of node[01-16] is no number.
syntax match hacWord /\v%(-\d@=|[A-Za-z0-9_:])%([A-Za-z0-9_.:/-]|\[[0-9,-]+\])*/
syntax match hacNumber /\v-?\d+%(\.\d+)?%([KMGTP]iB|B|%(%(ms|us|[wdhms])\d+)*%(ms|us|[wdhms]))?[A-Za-z0-9_.:/[-]@!/
syntax match hacConstant /\v%(true|false|unset|unlimited)[A-Za-z0-9_.:/[-]@!/
syntax match hacOperator /\v\+?\=|\s@1<=[-+&]\ze%(\s|$)/
syntax match hacKeyword /\v\s@1<=extends\ze\s+[A-Za-z0-9_"]/
syntax match hacKeyword /\v%(<for\s+\w+\s+)@80<=in>/

" A keyword starts a statement. Elsewhere the same word is a name, as in `user slurm`.
syntax match hacKeyword /\v%(%(^|[{,])\s*)@80<=%(site|role|on|hardware|group|network|storage|user|file|secret|allow|hosts|gpu|gres|queue|use|verbatim|partition|switch|interface|device|qos|account|block|let|define|include|for|override)\ze%(\s*\{|\s+%([A-Za-z0-9_"'[(]))/
" A block without a label needs no listing.
syntax match hacKeyword /\v%(%(^|[{,])\s*)@80<=[a-z_]+\ze\s*\{/

syntax match hacField /\v[a-z_][A-Za-z0-9_.]*\ze\s*\+?\=/
syntax match hacOption /\v[A-Z][A-Za-z0-9_.]*\ze\s*\+?\=/

syntax match hacEscape /\\[\\"'$nt]/ contained
syntax match hacInterpolation /\${[^}"]*}/ contained
syntax match hacMacro /\$([A-Za-z0-9_.]\+)/ contained
syntax region hacString start=/"/ skip=/\\./ end=/"\|$/ contains=hacEscape,hacInterpolation,hacMacro
syntax region hacString start=/'/ end=/'\|$/ contains=hacMacro
syntax region hacString start=/'''/ end=/''''\@!/ contains=hacMacro
syntax match hacComment /#.*/ contains=@Spell

" A long string opens and closes alike, so no nearby line tells which it is.
syntax sync fromstart

highlight default link hacComment Comment
highlight default link hacConstant Constant
highlight default link hacEscape SpecialChar
highlight default link hacField Identifier
highlight default link hacInterpolation Special
highlight default link hacKeyword Keyword
highlight default link hacMacro Macro
highlight default link hacNumber Number
highlight default link hacOperator Operator
highlight default link hacOption Type
highlight default link hacString String

let b:current_syntax = 'hac'
