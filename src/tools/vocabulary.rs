//! What people call the things that tools do.

/// Each line holds words that a request and a definition may use for one another.
pub(super) const SYNONYMS: &str = "\
create make generate build new add draft compose produce
get fetch retrieve obtain load pull
read open view extract
write save store export
delete remove erase drop destroy clear
update edit modify change alter set
search find lookup query locate discover
list enumerate browse
run execute invoke launch start trigger
stop cancel abort kill terminate close
send post publish notify share
copy duplicate clone
move rename
merge combine join
convert transform
compare diff difference
summarize summary summarise overview
analyze analysis analyse analytics insight
calculate compute calculator math
check verify validate
recommend suggest recommendation advice
translate translation language
buy purchase shop order product
book reserve reservation
schedule calendar appointment meeting event
remind reminder
todo task
directory folder dir
repository repo
issue bug ticket
database db sql
document doc docx
presentation slide ppt pptx powerpoint deck
spreadsheet excel xlsx csv sheet workbook
markdown md
image picture photo png jpg
video youtube clip
music song playlist
audio sound voice speech
movie film tv
chart graph plot diagram visualize
web website webpage url site link page
email mail inbox
message chat
news headline
latest recent current today trending
paper research academic scholarly literature publication
learn study course education teach
job career hire employment resume
weather forecast temperature rain
location place address nearby map
route direction navigate drive
travel trip vacation tour itinerary
hotel accommodation lodging
flight airline airfare
car vehicle auto
house home property apartment rent
food meal recipe cook restaurant dish eat
stock equity ticker invest
finance financial money
crypto cryptocurrency bitcoin blockchain
price cost fee
discount coupon deal
law legal
health medical medicine
exercise workout fitness
company business
game play puzzle
code program software developer script function
test quiz exam question
note memo memory remember
user account profile member
customer client lead sales
payment invoice bill charge
error exception failure crash
log trace monitor metric
deploy release host
secure security vulnerability malware password breach hack
scrape crawl extract
transcript transcribe caption subtitle
rewrite rephrase paraphrase polish proofread
article blog essay content post
screenshot snapshot capture
photo photograph photography
advertise advertisement ad marketing campaign
seo keyword ranking
review rating feedback opinion
currency exchange forex dollar euro
loan mortgage credit debt
earnings revenue profit
tax income salary
government politics election parliament congress
law regulation statute court
charity nonprofit donate
sport team league football soccer basketball
concert festival theater event
podcast episode radio
book novel author
art painting museum artwork
fashion outfit clothing apparel dress wear
beauty cosmetics skincare makeup
gift present birthday
diet nutrition calorie
train subway metro transit bus
destination tourist attraction sightseeing travel
space nasa planet astronomy
astrology horoscope zodiac
history past archive
time date timezone clock";

/// Words of asking, which say little about the tool that is wanted.
pub(super) const FILLER: &str = "\
able all assist available based best could detail detailed different give good hello help hey hi \
include including information interested know let like looking m need one particular possible \
provide really regarding related s show something specific sure tell thank thanks think try use \
using various ve want way wondering \
actually additionally after appreciate aspect assistance because before being better both certain \
comprehensive consider curious currently during each especially even ever feel few further going \
great greatly guidance idea important kind kindly lot many may might more most much necessary no \
not now offer only option other out over own particularly potential preferably relevant request \
require right same see seek several such take thing thorough through too understand unique up \
well whether while within without";
